// `inner` spends its time in V8's own code, much of which sets up no frame. `outer` does no work.

const shapes = Array.from({ length: 16 }, (_, i) => ({ [`key${i}`]: i, size: i }));

function inner() {
    let total = 0;
    for (let i = 0; i < 1000000; i++) total += shapes[i % 16].size + String(i % 9).indexOf("3");
    return total;
}

function outer() {
    return inner() + 1;
}

for (let i = 0; i < 10; i++) outer();
