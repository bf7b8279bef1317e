// node queues.mjs JOB COUNT ROUNDS, with DATABASE_URL set. Prints a JSON array with each round's figure.
//
// Each queue claims one job per commit and finishes it in another, as an agent does. Its settings are the defaults.

import assert from "node:assert/strict";
import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { PgBoss } from "pg-boss";

const CONCURRENCY = 32;
const connectionString = process.env.DATABASE_URL;
const options = { connectionString, logger: new Logger(() => () => {}), noHandleSignals: true };

/**
 * @param {number} count
 * @returns {Promise<number>} Jobs a second, from the first handler's start to the last one's.
 */
async function graphileRate(count) {
    const utils = await makeWorkerUtils(options);
    await utils.migrate();
    await utils.addJobs(Array.from({ length: count }, () => ({ identifier: "job", payload: {} })));
    const sql = (/** @type {string} */ text) => utils.withPgClient((client) => client.query(text));
    await sql("VACUUM ANALYZE graphile_worker._private_jobs");
    const { promise: drained, resolve } = Promise.withResolvers();
    let [handled, start] = [0, 0];
    const job = () => {
        start ||= performance.now();
        if (++handled === count) resolve(performance.now() - start);
    };
    const runner = await run({ ...options, concurrency: CONCURRENCY, taskList: { job } });
    const ms = await drained;
    // It deletes a job some time after its handler has returned.
    const giveUp = performance.now() + 60_000;
    while ((await sql("SELECT id FROM graphile_worker.jobs")).rowCount) assert(performance.now() < giveUp);
    await runner.stop();
    assert.equal(handled, count);
    await utils.release();
    return (count / ms) * 1000;
}

/**
 * @param {number} count
 * @returns {Promise<number>} The median milliseconds from adding a job to its handler's start.
 */
async function graphileHandOff(count) {
    /** @type {(at: number) => void} */
    let started = () => {};
    const runner = await run({ ...options, taskList: { job: () => started(performance.now()) } });
    const samples = [];
    while (samples.length < count) {
        await new Promise((resume) => setTimeout(resume, 10));
        const [handled, start] = [new Promise((resolve) => (started = resolve)), performance.now()];
        await runner.addJob("job");
        samples.push((await handled) - start);
    }
    await runner.stop();
    return samples.sort((a, b) => a - b)[count >> 1];
}

/**
 * Its own `work()` polls every two seconds, so this is the faster loop of `fetch` and `complete`.
 * @param {number} count
 * @returns {Promise<number>} Jobs a second.
 */
async function bossRate(count) {
    const [boss, queue] = [new PgBoss(connectionString), `jobs${Date.now()}`];
    await boss.start();
    await boss.createQueue(queue);
    await boss.insert(queue, Array.from({ length: count }, () => ({ data: {} })));
    await boss.getDb().executeSql("VACUUM ANALYZE pgboss.job");
    const work = async () => {
        for (let jobs; (jobs = await boss.fetch(queue)).length; ) await boss.complete(queue, jobs[0].id);
    };
    const start = performance.now();
    await Promise.all(Array.from({ length: CONCURRENCY }, work));
    const ms = performance.now() - start;
    const finished = "SELECT id FROM pgboss.job WHERE name = $1 AND state = 'completed'";
    assert.equal((await boss.getDb().executeSql(finished, [queue])).rows.length, count);
    await boss.stop();
    return (count / ms) * 1000;
}

const [job, count, rounds] = process.argv.slice(2);
const measure = { graphileRate, graphileHandOff, bossRate }[job];
const figures = [];
// The first round only warms up the compiler.
for (let round = 0; round <= Number(rounds); round++) figures.push(await measure(Number(count)));
console.log(JSON.stringify(figures.slice(1)));
