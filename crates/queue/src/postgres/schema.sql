-- The queue's tables and functions. `FORMAT` in database.rs names this file together with the messages' layout.
--
-- A run has two pgmq queues. Whoever uses them holds the run's advisory lock shared, and whoever empties or drops
-- them holds it alone. Each function is one statement for its caller, so a dead client leaves no transaction open.

CREATE SCHEMA IF NOT EXISTS folkways;

CREATE TABLE folkways.format (version integer NOT NULL);

CREATE TABLE folkways.workers (
    id         bigint PRIMARY KEY,
    name       text NOT NULL,
    skills     text[] NOT NULL,
    -- The server process of its connection.
    backend    integer NOT NULL,
    seen       timestamptz NOT NULL,
    answered   bigint NOT NULL,
    per_minute float8 NOT NULL,
    -- Answers a second while it has work.
    speed      float8,
    trouble    text
);

-- One coordinator's use of one model.
CREATE TABLE folkways.runs (
    id        bigint PRIMARY KEY,
    skill     text NOT NULL,
    dataset   text NOT NULL,
    -- A digest of the machine and the folder, and a number that the process drew.
    home      text NOT NULL,
    process   bigint NOT NULL,
    seen      timestamptz NOT NULL,
    -- Attempts are numbered in order, so one that is posted again after a broken connection is known.
    posted    bigint NOT NULL DEFAULT 0,
    -- Requests that the stage has yet to get answered, posted or not.
    remaining bigint NOT NULL DEFAULT 0
);

-- When a run with a rate limit may next have a request sent.
CREATE TABLE folkways.paces (run bigint PRIMARY KEY, due timestamptz NOT NULL);

CREATE TABLE folkways.leases (
    run     bigint NOT NULL,
    attempt bigint NOT NULL,
    worker  bigint NOT NULL,
    PRIMARY KEY (run, attempt)
);
CREATE INDEX ON folkways.leases (worker, run);

CREATE FUNCTION folkways.requests(run bigint) RETURNS text LANGUAGE sql IMMUTABLE
    AS $$ SELECT 'folkways_' || run::text || '_requests' $$;

CREATE FUNCTION folkways.replies(run bigint) RETURNS text LANGUAGE sql IMMUTABLE
    AS $$ SELECT 'folkways_' || run::text || '_replies' $$;

CREATE FUNCTION folkways.is_running(run folkways.runs) RETURNS boolean LANGUAGE sql
    AS $$ SELECT run.seen > clock_timestamp() - interval '15 s' $$;

-- Silence counts only for the `heard` seconds in which the asker itself could reach the database.
CREATE FUNCTION folkways.is_alive(worker folkways.workers, heard float8 DEFAULT 1e6) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    silence float8 := least(extract(epoch FROM clock_timestamp() - worker.seen)::float8, heard);
BEGIN
    IF silence < 6 OR silence >= 20 THEN
        RETURN silence < 6;
    END IF;
    RETURN EXISTS (SELECT FROM pg_stat_get_activity(worker.backend));
END $$;

-- Whether the run exists. If so, it does until the transaction ends.
CREATE FUNCTION folkways.hold(run_id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(run_id);
    RETURN EXISTS (SELECT FROM folkways.runs WHERE id = run_id);
END $$;

CREATE FUNCTION folkways.depth(run_id bigint, OUT waiting bigint, OUT working bigint, OUT uncollected bigint)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT 0, 0, 0 INTO waiting, working, uncollected;
    IF folkways.hold(run_id) THEN
        -- One statement, so that a request on its way from one place to the next is counted once.
        EXECUTE format(
            'SELECT (SELECT count(*) FROM pgmq.%I), (SELECT count(*) FROM folkways.leases WHERE run = $1),
                    (SELECT count(*) FROM pgmq.%I)',
            pgmq.format_table_name(folkways.requests(run_id), 'q'), pgmq.format_table_name(folkways.replies(run_id), 'q')
        ) INTO waiting, working, uncollected USING run_id;
    END IF;
END $$;

CREATE FUNCTION folkways.tell(run_id bigint, messages jsonb[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(messages) > 0 THEN
        PERFORM pgmq.send_batch(folkways.replies(run_id), messages);
        PERFORM pg_notify(folkways.replies(run_id), '');
    END IF;
END $$;

-- ── The coordinator's side ──────────────────────────────────────────────────────────────────────

CREATE FUNCTION folkways.close(run_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(run_id);
    DELETE FROM folkways.runs WHERE id = run_id;
    IF FOUND THEN
        DELETE FROM folkways.leases WHERE run = run_id;
        DELETE FROM folkways.paces WHERE run = run_id;
        PERFORM pgmq.drop_queue(folkways.requests(run_id));
        PERFORM pgmq.drop_queue(folkways.replies(run_id));
    END IF;
END $$;

-- Also clears away what dead coordinators left: at once if it is this dataset's, which has collected it by now,
-- after an hour if it holds nothing that was paid for, and after 30 days in any case.
CREATE FUNCTION folkways.open(run_id bigint, its_skill text, its_dataset text, its_home text, its_process bigint, paced boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    old folkways.runs;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('folkways.open'));
    FOR old IN SELECT * FROM folkways.runs WHERE id <> run_id LOOP
        IF (old.home = its_home AND old.skill = its_skill AND old.process <> its_process
                AND (old.skill LIKE 'chat %' OR NOT folkways.is_running(old)))
            OR old.seen < now() - (CASE WHEN old.skill LIKE 'chat %' THEN interval '30 days' ELSE interval '1 hour' END)
        THEN
            PERFORM folkways.close(old.id);
        ELSIF old.seen < now() - interval '1 hour' THEN
            PERFORM folkways.close(old.id) FROM folkways.depth(old.id) WHERE waiting + working + uncollected = 0;
        END IF;
    END LOOP;
    DELETE FROM folkways.workers WHERE seen < now() - interval '1 day';

    INSERT INTO folkways.runs VALUES (run_id, its_skill, its_dataset, its_home, its_process, clock_timestamp())
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        PERFORM pgmq.create(folkways.requests(run_id));
        PERFORM pgmq.create(folkways.replies(run_id));
        INSERT INTO folkways.paces SELECT run_id, now() WHERE paced;
    END IF;
END $$;

-- Hands back, as unsent, every request that no worker has taken. Gives the last attempt that was ever posted.
CREATE FUNCTION folkways.withdraw(run_id bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(run_id);
    IF folkways.hold(run_id) THEN
        PERFORM folkways.tell(run_id, ARRAY(
            SELECT jsonb_build_object('attempt', message->'attempt') FROM pgmq.pop(folkways.requests(run_id), 2000000000)
        ));
    END IF;
    RETURN (SELECT posted FROM folkways.runs WHERE id = run_id);
END $$;

-- Reports as lost the requests of workers that have died.
CREATE FUNCTION folkways.expire(run_id bigint, heard float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    lost jsonb[];
BEGIN
    IF folkways.hold(run_id) THEN
        WITH alive AS MATERIALIZED (SELECT id FROM folkways.workers w WHERE folkways.is_alive(w, heard)),
        ended AS (
            DELETE FROM folkways.leases WHERE run = run_id AND attempt = ANY (ARRAY(
                SELECT attempt FROM folkways.leases WHERE run = run_id AND worker NOT IN (SELECT id FROM alive)
                FOR UPDATE SKIP LOCKED
            )) RETURNING attempt, worker
        )
        SELECT array_agg(jsonb_build_object('attempt', attempt, 'worker', worker, 'lost', true)) INTO lost FROM ended;
        PERFORM folkways.tell(run_id, lost);
    END IF;
END $$;

-- A reply stays until it is deleted, which is once it is safe in the dataset. With no body and not lost, it was never sent.
-- It stops at a mebibyte, so that a call ends in time on a slow line too.
CREATE FUNCTION folkways.read(run_id bigint, after bigint, most integer)
RETURNS TABLE (id bigint, attempt bigint, worker bigint, lost boolean, body text) LANGUAGE plpgsql AS $$
DECLARE
    bytes bigint := 0;
BEGIN
    IF folkways.hold(run_id) THEN
        FOR id, attempt, worker, lost, body IN EXECUTE format(
            $q$ SELECT msg_id, (message->'attempt')::bigint, (message->'worker')::bigint, message ? 'lost', message->>'body'
                FROM pgmq.%I WHERE msg_id > $1 ORDER BY msg_id LIMIT $2 $q$,
            pgmq.format_table_name(folkways.replies(run_id), 'q')
        ) USING after, most LOOP
            RETURN NEXT;
            bytes := bytes + coalesce(octet_length(body), 0);
            EXIT WHEN bytes >= 1048576;
        END LOOP;
    END IF;
END $$;

-- Deletes the replies that are stored, posts requests, and reads more replies. `seconds` is what each request takes of the rate limit.
CREATE FUNCTION folkways.turn(
    run_id bigint, channel text, still_remaining bigint, stored bigint[], attempts bigint[], bodies text[], seconds float8[], most integer
) RETURNS TABLE (id bigint, attempt bigint, worker bigint, lost boolean, body text) LANGUAGE plpgsql AS $$
DECLARE
    last     bigint;
    messages jsonb[];
BEGIN
    IF NOT folkways.hold(run_id) THEN
        RAISE 'the run is no longer in the database' USING ERRCODE = 'undefined_table';
    END IF;
    SELECT r.posted INTO last FROM folkways.runs r WHERE r.id = run_id FOR UPDATE;
    UPDATE folkways.runs r
    SET seen = clock_timestamp(), remaining = still_remaining, posted = greatest(last, attempts[cardinality(attempts)])
    WHERE r.id = run_id;
    IF cardinality(stored) > 0 THEN
        PERFORM pgmq.delete(folkways.replies(run_id), stored);
    END IF;
    messages := ARRAY(
        SELECT jsonb_build_object('attempt', a, 'seconds', s, 'body', b)
        FROM unnest(attempts, bodies, seconds) AS given (a, b, s) WHERE a > last
    );
    IF cardinality(messages) > 0 THEN
        PERFORM pgmq.send_batch(folkways.requests(run_id), messages);
        PERFORM pg_notify(channel, '');
    END IF;
    RETURN QUERY SELECT * FROM folkways.read(run_id, 0, most);
END $$;

-- ── A worker's side ─────────────────────────────────────────────────────────────────────────────

-- A null body gives the request back. A reply is passed on even if its lease has ended, since it was paid for.
CREATE FUNCTION folkways.deliver(me bigint, runs bigint[], attempts bigint[], bodies text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    batch record;
BEGIN
    FOR batch IN
        SELECT r, array_agg(a) AS numbers, array_agg(jsonb_build_object('attempt', a, 'worker', me, 'body', b)) AS messages
        FROM unnest(runs, attempts, bodies) AS given (r, a, b) GROUP BY r ORDER BY r
    LOOP
        IF folkways.hold(batch.r) THEN
            DELETE FROM folkways.leases WHERE run = batch.r AND attempt = ANY (batch.numbers);
            PERFORM folkways.tell(batch.r, batch.messages);
        END IF;
    END LOOP;
END $$;

-- Gives back the leases that the worker does not know of, because its connection broke as it took them.
CREATE FUNCTION folkways.disown(me bigint, runs bigint[], attempts bigint[]) RETURNS void LANGUAGE sql AS $$
    SELECT folkways.deliver(me, array_agg(run), array_agg(attempt), '{}')
    FROM (SELECT run, attempt FROM folkways.leases WHERE worker = me EXCEPT SELECT * FROM unnest(runs, attempts)) unknown
$$;

-- Delivers replies, then takes up to `room` requests, each to be sent after `delay` seconds.
-- A row with no attempt says when a run's rate limit will have room again.
CREATE FUNCTION folkways.trade(me bigint, runs bigint[], attempts bigint[], bodies text[], wanted text, room integer)
RETURNS TABLE (run bigint, attempt bigint, body text, delay float8) LANGUAGE plpgsql AS $$
DECLARE
    ahead CONSTANT interval := '100 ms';
    source record;
    share  float8;
    most   integer;
    taken  integer;
    slot   timestamptz;
    popped jsonb;
BEGIN
    PERFORM folkways.deliver(me, runs, attempts, bodies);
    IF room = 0 THEN
        RETURN;
    END IF;
    -- Its part of all the workers' speed. One that has not been measured counts as average.
    SELECT sum(speed) FILTER (WHERE id = me) / sum(speed) INTO share FROM (
        SELECT w.id, coalesce(w.speed, avg(w.speed) OVER (), 1) AS speed FROM folkways.workers w
        WHERE wanted = ANY (w.skills) AND (w.id = me OR (w.trouble IS NULL AND w.seen > now() - interval '6 s'))
    ) peers;

    FOR source IN SELECT r.id, r.remaining FROM folkways.runs r WHERE r.skill = wanted AND folkways.is_running(r) ORDER BY random() LOOP
        EXIT WHEN room = 0;
        -- Near a stage's end, a worker that took all it has room for would finish long after the others.
        most := least(room, greatest(1, ceil(source.remaining * coalesce(share, 1) * 1.25))
            - (SELECT count(*) FROM folkways.leases l WHERE l.worker = me AND l.run = source.id));
        CONTINUE WHEN most <= 0 OR NOT pg_try_advisory_xact_lock_shared(source.id);
        CONTINUE WHEN NOT folkways.hold(source.id);

        IF NOT EXISTS (SELECT FROM folkways.paces p WHERE p.run = source.id) THEN
            RETURN QUERY
            WITH got AS MATERIALIZED (
                SELECT (m.message->'attempt')::bigint AS a, m.message->>'body' AS b FROM pgmq.pop(folkways.requests(source.id), most) m
            ), leased AS (INSERT INTO folkways.leases SELECT source.id, a, me FROM got)
            SELECT source.id, a, b, 0::float8 FROM got;
            GET DIAGNOSTICS taken = ROW_COUNT;
            room := room - taken;
            CONTINUE;
        END IF;

        -- The rate limit is applied here, so it holds however full the queue is when workers arrive.
        IF NOT pg_try_advisory_xact_lock(-source.id) THEN
            RETURN QUERY SELECT source.id, NULL::bigint, NULL::text, 0.02::float8;
            CONTINUE;
        END IF;
        SELECT greatest(p.due, clock_timestamp()) INTO slot FROM folkways.paces p WHERE p.run = source.id;
        taken := 0;
        WHILE taken < most LOOP
            IF slot > clock_timestamp() + ahead THEN
                RETURN QUERY SELECT source.id, NULL::bigint, NULL::text, extract(epoch FROM slot - clock_timestamp() - ahead / 2)::float8;
                EXIT;
            END IF;
            SELECT m.message INTO popped FROM pgmq.pop(folkways.requests(source.id), 1) m;
            EXIT WHEN NOT FOUND;
            INSERT INTO folkways.leases VALUES (source.id, (popped->'attempt')::bigint, me);
            RETURN QUERY SELECT source.id, (popped->'attempt')::bigint, popped->>'body', extract(epoch FROM slot - clock_timestamp())::float8;
            slot := slot + make_interval(secs => (popped->'seconds')::float8);
            taken := taken + 1;
        END LOOP;
        UPDATE folkways.paces p SET due = slot WHERE p.run = source.id AND taken > 0;
        room := room - taken;
    END LOOP;
END $$;
