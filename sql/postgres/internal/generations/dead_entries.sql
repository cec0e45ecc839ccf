-- sqlq_dead_entries(index_names): a running count of the dead entries that this connection has stepped over in these indexes or,
-- given null, in those that generations keep clean. Only the difference between two counts in one transaction means anything.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_dead_entries(p_index_names text[]) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT sum(pg_stat_get_xact_tuples_returned(index_id) - pg_stat_get_xact_tuples_fetched(index_id))
            FROM unnest(coalesce(p_index_names,
                '{sqlq_jobs_to_claim, sqlq_jobs_to_promote, sqlq_jobs_by_wait, sqlq_jobs_to_dispatch, sqlq_slots_to_count, '
                'sqlq_notes_to_follow, sqlq_terms_in_order, sqlq_terms_to_merge, sqlq_terms_to_expire, sqlq_tallies_to_fold}')) index_name,
                 to_regclass(index_name) index_id);
END $$;
