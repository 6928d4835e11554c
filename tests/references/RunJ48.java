import java.io.FileReader;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/**
 * For each line "name option option ..." of the file given: fits J48 to name.train.arff, and writes
 * to name.txt its leaf count, its class and probabilities for each row of name.test.arff, and itself.
 */
public class RunJ48 {
  static Instances read(String path) throws Exception {
    try (FileReader reader = new FileReader(path)) {
      Instances rows = new Instances(reader);
      rows.setClassIndex(rows.numAttributes() - 1);
      return rows;
    }
  }

  public static void main(String[] arguments) throws Exception {
    for (String line : Files.readAllLines(Path.of(arguments[0]))) {
      String[] words = line.split(" ");
      J48 tree = new J48();
      tree.setOptions(Arrays.copyOfRange(words, 1, words.length));
      tree.buildClassifier(read(words[0] + ".train.arff"));
      Instances rows = read(words[0] + ".test.arff");
      try (PrintWriter out = new PrintWriter(words[0] + ".txt")) {
        out.println((int) tree.measureNumLeaves());
        for (int row = 0; row < rows.numInstances(); row++) {
          out.print(tree.classifyInstance(rows.instance(row)));
          for (double share : tree.distributionForInstance(rows.instance(row))) {
            out.print(" " + share);
          }
          out.println();
        }
        out.println(tree);
      }
    }
  }
}
