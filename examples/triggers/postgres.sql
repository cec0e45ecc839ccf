-- Each new order enqueues a job, in the transaction that adds it.
CREATE TABLE orders (id integer PRIMARY KEY);

CREATE FUNCTION order_added() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqlq_add_job('ship', json_build_object('order', NEW.id), json_build_object('unique_key', NEW.id::text));
    RETURN NULL;
END $$;

CREATE TRIGGER order_added AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION order_added();
