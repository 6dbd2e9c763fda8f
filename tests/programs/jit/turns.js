// Makes 24 functions, runs each for 150 ms of CPU time and frees it, so that later ones get the
// addresses of earlier ones. It needs --expose-gc.

function cpuMs() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
}

/** @param {number} turn */
function takeTurn(turn) {
    const work = new Function(`return function turn${turn}(count) {
        let total = ${turn};
        for (let i = 0; i < count; i++) total = (total + i) % 1000003;
        return total;
    }`)();
    const end = cpuMs() + 150;
    while (cpuMs() < end) work(200000);
}

for (let turn = 0; turn < 24; turn++) {
    takeTurn(turn);
    globalThis.gc();
    globalThis.gc();
}
