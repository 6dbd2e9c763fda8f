/** Two callers give one leaf three parts of work and one. */
public class Callers {
    static int leaf(int count) {
        int total = 0;
        for (int i = 0; i < count; i++)
            total = (total + i) % 1000003;
        return total;
    }

    static int heavy() {
        return leaf(30000) + 1;
    }

    static int light() {
        return leaf(10000) + 1;
    }

    public static void main(String[] arguments) {
        int total = 0;
        int rounds = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 10000;
        for (int i = 0; i < rounds; i++)
            total += heavy() + light();
        System.out.println(total);
    }
}
