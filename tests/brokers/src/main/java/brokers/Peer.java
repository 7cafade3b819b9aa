package brokers;

import com.zaxxer.hikari.HikariDataSource;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.camel.Processor;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jms.JmsComponent;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.model.RouteDefinition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.springframework.jms.connection.CachingConnectionFactory;

/**
 * The benchmark's Java contenders, in a JVM that stays warm between runs. Its arguments are the
 * client (qpid, core or openwire) and the broker's URL. It answers each line of input with one:
 *
 * <pre>
 * camel IN OUT CONSUMERS     starts a transacted route
 * loop IN OUT BATCH SESSIONS starts bare loops, each of which commits every BATCH messages
 * staged IN OUT BATCH        starts a loop that reads a whole batch of text, and then sends new messages
 * xml IN OUT BATCH SESSIONS  starts loops that turn orders in XML into JSON
 * json IN TABLE BATCH SESSIONS JDBC_URL
 *                            starts loops that total orders in JSON, and insert them
 * kafka IN TOPIC CONSUMERS ACKS ADDRESS
 * sql IN TABLE CONSUMERS ACKS JDBC_URL
 *                            start a route to a store; ACKS is "transacted" or "client"
 * avro IN TOPIC CONSUMERS ACKS ADDRESS FORMAT SCHEMA_ID
 *                            starts such a route to Kafka, which makes Avro of orders; FORMAT is "json" or "xml"
 * topic TOPIC OUT CONSUMERS SENDS ADDRESS
 *                            starts a route from Kafka; SENDS is "single" or "batched"
 * stop                       stops any of those
 * fill QUEUE FILE            sends each line of a file as text
 * empty QUEUE FILE COUNT     receives so many persistent texts, and writes each as a line
 * latency IN OUT COUNT RATE  sends to IN, receives from OUT, and gives each latency in nanoseconds
 * </pre>
 */
public final class Peer {
    private static final int PREFETCH = 2000;
    /** With a large prefetch, the first of many consumers would take the backlog and leave the rest idle. */
    private static final int SHARED_PREFETCH = 32;
    /** PostgreSQL admits 100 by default. */
    private static final int MOST_CONNECTIONS = 64;

    /** Core counts its window in bytes, and stores text with two for each character. */
    private static final int CORE_MESSAGE_BYTES = 2048;

    private final ConnectionFactory factory;
    private final ConnectionFactory sharingFactory;
    /** A batching loop must never wait for its prefetch to refill, nor for credit to send. */
    private final ConnectionFactory loopFactory;

    private Peer(String client, String url) {
        switch (client) {
            case "qpid" -> {
                factory = loopFactory = new JmsConnectionFactory(url + "?jms.prefetchPolicy.all=" + PREFETCH);
                sharingFactory = new JmsConnectionFactory(url + "?jms.prefetchPolicy.all=" + SHARED_PREFETCH);
            }
            case "core" -> {
                factory = new ActiveMQConnectionFactory(url);
                sharingFactory = new ActiveMQConnectionFactory(url + "?consumerWindowSize=" + SHARED_PREFETCH * CORE_MESSAGE_BYTES);
                loopFactory = new ActiveMQConnectionFactory(url + "?consumerWindowSize=" + PREFETCH * CORE_MESSAGE_BYTES
                    + "&producerWindowSize=-1&cacheDestinations=true");
            }
            // Its stock prefetch of 1,000 stays, since the broker scans what a consumer holds for every ack.
            case "openwire" -> factory = sharingFactory = loopFactory = new org.apache.activemq.ActiveMQConnectionFactory(url
                + "?tcpNoDelay=true&jms.alwaysSessionAsync=false&jms.copyMessageOnSend=false&jms.watchTopicAdvisories=false");
            default -> throw new IllegalArgumentException("no client " + client);
        }
    }

    public static void main(String[] args) throws Exception {
        Peer peer = new Peer(args[0], args[1]);
        AutoCloseable running = null;
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            String answer = "";
            switch (words[0]) {
                case "camel" -> running = peer.camel(words[1], words[2], Integer.parseInt(words[3]));
                case "loop" -> running = peer.loops(() -> Peer::forward, words[1], words[2], Integer.parseInt(words[3]), Integer.parseInt(words[4]));
                case "staged" -> running = peer.loops(() -> Peer::stage, words[1], words[2], Integer.parseInt(words[3]), 1);
                case "xml" -> running = peer.loops(() -> Orders::convert, words[1], words[2], Integer.parseInt(words[3]), Integer.parseInt(words[4]));
                case "json" -> running = peer.loops(() -> new Orders.IntoTable(words[5], words[2]), words[1], null,
                    Integer.parseInt(words[3]), Integer.parseInt(words[4]));
                case "kafka" -> running = peer.toKafka(words[1], words[2], Integer.parseInt(words[3]), words[4], words[5]);
                case "avro" -> running = peer.toKafka(words[1], words[2], Integer.parseInt(words[3]), words[4],
                    words[5] + "&valueSerializer=" + ByteArraySerializer.class.getName(), new AvroOrders(words[6], Integer.parseInt(words[7])));
                case "sql" -> running = peer.toTable(words[1], words[2], Integer.parseInt(words[3]), words[4], words[5]);
                case "topic" -> running = TopicRoute.start(peer.loopFactory, words[1], words[2], Integer.parseInt(words[3]), words[4], words[5]);
                case "stop" -> running.close();
                case "fill" -> peer.fill(words[1], Path.of(words[2]));
                case "empty" -> peer.empty(words[1], Path.of(words[2]), Integer.parseInt(words[3]));
                case "latency" -> answer = peer.latency(words[1], words[2], Integer.parseInt(words[3]), Integer.parseInt(words[4]));
                default -> throw new IllegalArgumentException(line);
            }
            System.out.println(answer);
        }
        System.exit(0);
    }

    /** Without a transaction manager, Camel sends on the consumer's own session: one commit a message. */
    private AutoCloseable camel(String in, String out, int consumers) throws Exception {
        return route(new DefaultCamelContext(), factory, in, consumers, "transacted", "jms:queue:" + out);
    }

    /** The consumers share one producer, so their records travel together with no need to linger. */
    private AutoCloseable toKafka(String in, String topic, int consumers, String acks, String address, Processor... steps) throws Exception {
        return route(new DefaultCamelContext(), sharingFactory, in, consumers, acks, "kafka:" + topic + "?brokers=" + address
            + "&requestRequiredAcks=all&lingerMs=0&producerBatchSize=262144&synchronous=true&recordMetadata=false"
            + "&additionalProperties.enable.metrics.push=false", steps);
    }

    /** Each insert commits by itself, in one round trip. */
    private AutoCloseable toTable(String in, String table, int consumers, String acks, String url) throws Exception {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(Math.min(consumers, MOST_CONNECTIONS));
        pool.getConnection().close();
        while (pool.getHikariPoolMXBean().getTotalConnections() < pool.getMaximumPoolSize()) {
            Thread.sleep(10); // The pool fills before the clock starts.
        }
        DefaultCamelContext camel = new DefaultCamelContext();
        camel.getRegistry().bind("pool", pool);
        AutoCloseable route = route(camel, sharingFactory, in, consumers, acks,
            "sql:INSERT INTO " + table + " (id, body) VALUES (:#JMSMessageID, :#${body})?dataSource=#pool");
        return () -> {
            route.close();
            pool.close();
        };
    }

    /** Either kind of acks follows the route's end. Spring would send automatic ones before the route runs. */
    private static AutoCloseable route(DefaultCamelContext camel, ConnectionFactory factory, String in, int consumers, String acks, String to,
        Processor... steps) throws Exception {
        CachingConnectionFactory cached = new CachingConnectionFactory(factory);
        cached.setSessionCacheSize(consumers);
        cached.setCacheConsumers(false); // the listener container caches those
        JmsComponent jms = JmsComponent.jmsComponent(cached);
        if (acks.equals("transacted")) {
            jms.setTransacted(true);
        } else {
            jms.setAcknowledgementModeName("CLIENT_ACKNOWLEDGE");
        }
        jms.setLazyCreateTransactionManager(false);
        jms.setCacheLevelName("CACHE_CONSUMER");
        jms.setConcurrentConsumers(consumers);
        jms.setDisableReplyTo(true);
        jms.setReceiveTimeout(200);

        camel.setStreamCaching(false);
        camel.addComponent("jms", jms);
        RouteBuilder.addRoutes(camel, routes -> {
            RouteDefinition route = routes.from("jms:queue:" + in);
            for (Processor step : steps) {
                route.process(step);
            }
            route.to(to);
        });
        camel.start();
        return () -> {
            camel.close();
            cached.destroy();
        };
    }

    /** The work of one transaction, which reports whether there is anything to commit. */
    interface Batch {
        boolean relay(Session session, MessageConsumer consumer, MessageProducer producer, int size) throws Exception;

        default void close() throws Exception {}
    }

    /** Gives null when a batch that has so many messages should wait for no more. */
    static Message next(MessageConsumer consumer, int count) throws JMSException {
        return consumer.receive(count == 0 ? 100 : 10);
    }

    /** Sends each message on as it arrives, with no look inside. */
    private static boolean forward(Session session, MessageConsumer consumer, MessageProducer producer, int size) throws JMSException {
        int count = 0;
        for (Message message; count < size && (message = next(consumer, count)) != null; count++) {
            producer.send(message);
        }
        return count > 0;
    }

    /** Does the least that any pipeline of batches must: it reads every text, and only then sends a new message for each. */
    private static boolean stage(Session session, MessageConsumer consumer, MessageProducer producer, int size) throws JMSException {
        List<String> texts = new ArrayList<>();
        for (Message message; texts.size() < size && (message = next(consumer, texts.size())) != null; ) {
            texts.add(message.getBody(String.class));
        }
        for (String text : texts) {
            producer.send(session.createTextMessage(text));
        }
        return !texts.isEmpty();
    }

    /** Each session has a connection of its own, since a broker serves a connection on one thread. */
    private AutoCloseable loops(Callable<Batch> batches, String in, String out, int size, int sessions) throws Exception {
        List<Connection> connections = new ArrayList<>();
        List<FutureTask<Void>> loops = new ArrayList<>();
        AtomicBoolean stopped = new AtomicBoolean();
        for (int i = 0; i < sessions; i++) {
            connections.add(loopFactory.createConnection());
            loops.add(loop(connections.get(i), batches.call(), in, out, size, stopped));
        }
        for (int i = 0; i < sessions; i++) {
            connections.get(i).start();
            new Thread(loops.get(i)).start();
        }
        return () -> {
            stopped.set(true);
            for (int i = 0; i < sessions; i++) {
                loops.get(i).get();
                connections.get(i).close();
            }
        };
    }

    private static FutureTask<Void> loop(Connection connection, Batch batch, String in, String out, int size, AtomicBoolean stopped)
        throws JMSException {
        Session session = connection.createSession(Session.SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(session.createQueue(in));
        MessageProducer producer = out == null ? null : session.createProducer(session.createQueue(out));
        return new FutureTask<>(() -> {
            while (!stopped.get()) {
                if (batch.relay(session, consumer, producer, size)) {
                    session.commit();
                }
            }
            batch.close();
            return null;
        });
    }

    private void fill(String queue, Path file) throws Exception {
        try (Connection connection = loopFactory.createConnection()) {
            Session session = connection.createSession(Session.SESSION_TRANSACTED);
            MessageProducer producer = session.createProducer(session.createQueue(queue));
            int sent = 0;
            for (String line : Files.readAllLines(file)) {
                producer.send(session.createTextMessage(line));
                if (++sent % PREFETCH == 0) {
                    session.commit();
                }
            }
            session.commit();
        }
    }

    private void empty(String queue, Path file, int count) throws Exception {
        List<String> texts = new ArrayList<>();
        try (Connection connection = loopFactory.createConnection()) {
            Session session = connection.createSession(Session.DUPS_OK_ACKNOWLEDGE);
            MessageConsumer consumer = session.createConsumer(session.createQueue(queue));
            connection.start();
            while (texts.size() < count) {
                Message message = consumer.receive(TimeUnit.MINUTES.toMillis(1));
                if (message.getJMSDeliveryMode() != DeliveryMode.PERSISTENT) {
                    throw new IllegalStateException("a result is not persistent");
                }
                texts.add(message.getBody(String.class));
            }
        }
        Files.write(file, texts);
    }

    /** Times run from when each message was due, so a stall counts against all that it held up. */
    private String latency(String in, String out, int count, int rate) throws Exception {
        long[] latencies = new long[count];
        CountDownLatch arrived = new CountDownLatch(count);
        try (Connection sending = factory.createConnection(); Connection receiving = factory.createConnection()) {
            Session listener = receiving.createSession(Session.AUTO_ACKNOWLEDGE);
            listener.createConsumer(listener.createQueue(out)).setMessageListener(message -> {
                try {
                    latencies[message.getIntProperty("n")] = System.nanoTime() - message.getLongProperty("due");
                    arrived.countDown();
                } catch (JMSException e) {
                    throw new IllegalStateException(e);
                }
            });
            receiving.start();
            Session session = sending.createSession(Session.AUTO_ACKNOWLEDGE);
            MessageProducer producer = session.createProducer(session.createQueue(in));
            String body = " ".repeat(1024);
            long start = System.nanoTime();
            for (int n = 0; n < count; n++) {
                long due = start + n * 1_000_000_000L / rate;
                LockSupport.parkNanos(due - System.nanoTime());
                Message message = session.createTextMessage(body);
                message.setIntProperty("n", n);
                message.setLongProperty("due", due);
                producer.send(message);
            }
            if (!arrived.await(1, TimeUnit.MINUTES)) {
                throw new IllegalStateException(arrived.getCount() + " messages never arrived");
            }
        }
        // The first tenth is the relay's and the connections' start-up.
        return Arrays.stream(latencies).skip(count / 10).mapToObj(Long::toString).collect(Collectors.joining(" "));
    }
}
