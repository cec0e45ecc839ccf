-- Each new order enqueues a job, in the transaction that adds it.
-- With the binary log on, MySQL lets only an administrator create a trigger.
CREATE TABLE orders (id INT PRIMARY KEY);

CREATE TRIGGER order_added AFTER INSERT ON orders FOR EACH ROW
CALL sqlq_add_job('ship', JSON_OBJECT('order', NEW.id), JSON_OBJECT('unique_key', CONCAT(NEW.id)), @job_id);
