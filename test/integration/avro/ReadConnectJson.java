import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Date;
import java.util.HexFormat;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;

/** Reads one message a line with Connect's own converter, and prints the Java values that a sink would get. */
public class ReadConnectJson {
  public static void main(String[] arguments) throws Exception {
    JsonConverter converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", "true"), false);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      Struct row = (Struct) converter.toConnectData("topic", line.getBytes(StandardCharsets.UTF_8)).value();
      row.validate();
      System.out.println(row.schema().fields().stream().map(field -> show(row, field)).collect(Collectors.joining("; ")));
    }
  }

  private static String show(Struct row, Field field) {
    Object value = row.get(field);
    if (value instanceof Date date) {
      value = date.toInstant();
    } else if (value instanceof byte[] bytes) {
      value = HexFormat.of().formatHex(bytes);
    }
    return field.name() + " " + field.schema().type() + " " + value;
  }
}
