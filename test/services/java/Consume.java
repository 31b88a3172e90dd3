import java.io.BufferedWriter;
import java.io.OutputStreamWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Arguments: brokers, then topics. Prints each committed record, up to the last stable offsets, as one line. */
public class Consume {
  public static void main(String[] args) throws Exception {
    var settings = new Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("isolation.level", "read_committed");
    settings.put("allow.auto.create.topics", "false");
    settings.put("max.poll.records", "10000");
    settings.put("fetch.max.wait.ms", "20");
    try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        var out = new BufferedWriter(new OutputStreamWriter(System.out), 1 << 16)) {
      List<TopicPartition> open = new ArrayList<>();
      for (String topic : List.of(args).subList(1, args.length)) {
        var partitions = consumer.partitionsFor(topic);
        if (partitions.isEmpty()) {
          throw new IllegalArgumentException("No such topic: " + topic);
        }
        partitions.forEach(info -> open.add(new TopicPartition(topic, info.partition())));
      }
      consumer.assign(open);
      consumer.seekToBeginning(open);
      Map<TopicPartition, Long> ends = consumer.endOffsets(open);
      while (!open.isEmpty()) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          out.write(record.topic() + " " + record.partition() + " " + record.offset() + " " + record.timestamp());
          out.write(" " + encode(record.key()) + " " + encode(record.value()));
          for (var header : record.headers()) {
            out.write(" " + encode(header.key().getBytes("UTF-8")) + " " + encode(header.value()));
          }
          out.write("\n");
        }
        open.removeIf(partition -> consumer.position(partition) >= ends.get(partition));
      }
    }
  }

  private static String encode(byte[] bytes) {
    return bytes == null ? "-" : Base64.getEncoder().encodeToString(bytes);
  }
}
