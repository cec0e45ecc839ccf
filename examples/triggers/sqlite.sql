-- Each new order enqueues a job, in the transaction that adds it.
CREATE TABLE orders (id INTEGER PRIMARY KEY);

CREATE TRIGGER order_added AFTER INSERT ON orders BEGIN
    INSERT INTO sqlq_add_job VALUES ('ship', json_object('order', NEW.id), json_object('unique_key', NEW.id || ''));
END;
