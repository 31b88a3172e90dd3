import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Argument: brokers. Sends each input line: codec, topic, partition, key, value. */
public class Produce {
  public static void main(String[] args) throws Exception {
    Map<String, KafkaProducer<byte[], byte[]>> producers = new HashMap<>();
    List<Future<?>> sent = new ArrayList<>();
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] fields = line.split(" ", -1);
      Integer partition = fields[2].equals("-") ? null : Integer.valueOf(fields[2]);
      var producer = producers.computeIfAbsent(fields[0], codec -> open(args[0], codec));
      sent.add(producer.send(new ProducerRecord<>(fields[1], partition, decode(fields[3]), decode(fields[4]))));
    }
    producers.values().forEach(KafkaProducer::close);
    for (var result : sent) {
      result.get();
    }
  }

  private static KafkaProducer<byte[], byte[]> open(String brokers, String codec) {
    var settings = new Properties();
    settings.put("bootstrap.servers", brokers);
    settings.put("compression.type", codec);
    settings.put("batch.size", "262144");
    settings.put("linger.ms", "50");
    return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  private static byte[] decode(String field) {
    return field.equals("-") ? null : Base64.getDecoder().decode(field);
  }
}
