// Two callers give one leaf three parts of work and one. They run too seldom to be inlined.

/** @param {number} count */
function leaf(count) {
    let total = 0;
    for (let i = 0; i < count; i++) total = (total + i) % 1000003;
    return total;
}

function heavy() {
    return leaf(3000000) + 1;
}

function light() {
    return leaf(1000000) + 1;
}

function main() {
    for (let i = 0; i < 60; i++) {
        heavy();
        light();
    }
}

main();
