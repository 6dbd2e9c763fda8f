import java.util.Arrays;
import java.util.Random;
import java.util.function.IntUnaryOperator;

/** Computes and allocates below a lambda, for a flight recording. */
public class Sorter {
    static int sortOnce(int seed) {
        int[] numbers = new Random(seed).ints(200_000).toArray();
        Arrays.sort(numbers);
        return numbers[0];
    }

    public static void main(String[] arguments) {
        IntUnaryOperator round = seed -> sortOnce(seed);
        int result = 0;
        for (int i = 0; i < 60; i++)
            result += round.applyAsInt(i);
        System.out.println(result);
    }
}
