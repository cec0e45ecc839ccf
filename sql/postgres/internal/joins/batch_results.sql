-- sqlq_batch_results(batch_id): what a join gives for a batch that has succeeded. It is a JSON object with the batch's
-- "args" and "meta" as text, its "total" of members, and "created_at" and "finished_at" as seconds since 1970.
-- PostgreSQL: it is a function of one batch, and gives null for any other job.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_batch_results(p_batch_id bigint) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT json_build_object('args', args, 'meta', meta, 'total', (SELECT total FROM sqlq_batch_counts WHERE id = p_batch_id),
                             'created_at', date_part('epoch', created_at), 'finished_at', date_part('epoch', finished_at))::text
    FROM sqlq_finished_rows WHERE id = p_batch_id AND task = 'pysqlq.batch'
$$;
