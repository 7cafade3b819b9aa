package brokers;

import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Reads a whole topic with Kafka's own consumer, read committed, and prints a line for each record:
 * its partition and timestamp, and then its key, value, and the name and value of each header, in Base64, with "-" for null.
 * It waits for every transaction that is open as it starts, so that none hides the records behind it.
 *
 * <pre>Reader ADDRESS TOPIC MOST_BYTES_OF_A_VALUE [HEADER...]</pre>
 *
 * If any headers are named, it prints only those.
 */
public final class Reader {
    public static void main(String[] args) {
        PrintStream out = new PrintStream(new BufferedOutputStream(System.out, 1 << 16));
        int most = Integer.parseInt(args[2]);
        List<String> wanted = List.of(args).subList(3, args.length);
        List<TopicPartition> partitions;
        Map<TopicPartition, Long> ends;
        try (var consumer = consumer(args[0], "read_uncommitted")) {
            partitions = consumer.partitionsFor(args[1]).stream().map(p -> new TopicPartition(p.topic(), p.partition())).toList();
            ends = consumer.endOffsets(partitions);
        }
        try (var consumer = consumer(args[0], "read_committed")) {
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            while (partitions.stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
                for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(100))) {
                    byte[] value = record.value();
                    out.print(record.partition() + " " + record.timestamp() + " " + encode(record.key()) + " "
                        + encode(value == null || value.length <= most ? value : Arrays.copyOf(value, most)));
                    for (Header header : record.headers()) {
                        if (wanted.isEmpty() || wanted.contains(header.key())) {
                            out.print(" " + encode(header.key().getBytes(StandardCharsets.UTF_8)) + " " + encode(header.value()));
                        }
                    }
                    out.println();
                }
            }
        }
        out.flush();
    }

    private static KafkaConsumer<byte[], byte[]> consumer(String address, String isolation) {
        return new KafkaConsumer<>(Map.of("bootstrap.servers", address, "isolation.level", isolation, "fetch.max.wait.ms", "50",
            "allow.auto.create.topics", "false", "enable.metrics.push", "false"),
            new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    private static String encode(byte[] bytes) {
        return bytes == null ? "-" : Base64.getEncoder().encodeToString(bytes);
    }
}
