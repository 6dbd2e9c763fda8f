"""Two callers give one leaf three parts of work and one."""


def leaf(count):
    total = 0
    for i in range(count):
        total += i * i % 7
    return total


def heavy():
    return leaf(30000)


def light():
    return leaf(10000)


def main():
    for _ in range(150):
        heavy()
        light()


main()
