package brokers;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import jakarta.jms.Topic;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** One JMS connection and session, and what the judge does with them. */
final class Client implements AutoCloseable {
    private static final int TRANSACTION_SIZE = 1000;
    /** OpenMQ allows no more receives in a transaction. */
    private static final int OPENMQ_RECEIVES = 100;

    final Connection connection;
    final Session session;
    private final Request.Endpoint endpoint;
    private final ConnectionFactory factory;
    private MessageConsumer consumer;

    /** A bulk client works in transactions where the broker has them. */
    Client(Request request, boolean bulk) throws Exception {
        endpoint = request.endpoint;
        factory = Vendor.factory(endpoint);
        connection = endpoint.user() == null ? factory.createConnection() : factory.createConnection(endpoint.user(), endpoint.password());
        try {
            if (request.subscription.clientId() != null) {
                connection.setClientID(request.subscription.clientId());
            }
            boolean transacted = bulk && endpoint.transactions();
            session = connection.createSession(transacted, transacted ? Session.SESSION_TRANSACTED : Session.AUTO_ACKNOWLEDGE);
            connection.start();
        } catch (JMSException e) {
            close();
            throw e;
        }
    }

    Destination destination(String name) throws JMSException {
        if (name.equals("temp-queue://")) {
            return session.createTemporaryQueue();
        }
        if (name.equals("temp-topic://")) {
            return session.createTemporaryTopic();
        }
        if (name.startsWith("topic://")) {
            return session.createTopic(endpoint.topicPrefix() + name.substring("topic://".length()));
        }
        return session.createQueue(endpoint.queuePrefix() + name.replaceFirst("^queue://", ""));
    }

    /** Sends the messages one by one and returns their ids. A replyTo that is not null overrides theirs. */
    List<String> send(String destination, List<Description> messages, Destination replyTo) throws Exception {
        MessageProducer producer = session.createProducer(destination(destination));
        List<String> ids = new ArrayList<>();
        for (Description description : messages) {
            Message message = description.build(this);
            if (replyTo != null) {
                message.setJMSReplyTo(replyTo);
            }
            delay(producer, message, TimeUnit.NANOSECONDS.toMillis(description.delayNanos));
            producer.send(message,
                description.nonPersistent ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT,
                description.priority == null ? Message.DEFAULT_PRIORITY : description.priority,
                TimeUnit.NANOSECONDS.toMillis(description.ttlNanos));
            ids.add(message.getJMSMessageID());
        }
        return ids;
    }

    private void delay(MessageProducer producer, Message message, long millis) throws JMSException {
        if (!endpoint.client().equals("openwire")) {
            producer.setDeliveryDelay(millis);
        } else if (millis > 0) {
            // The OpenWire client has no setDeliveryDelay.
            message.setLongProperty("AMQ_SCHEDULED_DELAY", millis);
        }
    }

    void sendNumbered(String destination, int from, int count, int size) throws JMSException {
        MessageProducer producer = session.createProducer(destination(destination));
        for (int i = 0; i < count; i++) {
            String number = Integer.toString(from + i);
            Message message = session.createTextMessage(number + " ".repeat(Math.max(0, size - number.length())));
            message.setIntProperty("n", from + i);
            producer.send(message);
            // Large messages make for small transactions, to stay within the broker's memory.
            if ((i + 1) % Math.max(1, TRANSACTION_SIZE / (1 + size / 8192)) == 0) {
                commit();
            }
        }
        commit();
    }

    void subscribe(Destination from, Request.Subscription s) throws JMSException {
        if (s.durable() && s.shared()) {
            consumer = session.createSharedDurableConsumer((Topic) from, s.name(), s.selector());
        } else if (s.durable()) {
            consumer = session.createDurableSubscriber((Topic) from, s.name(), s.selector(), s.noLocal());
        } else if (s.shared()) {
            consumer = session.createSharedConsumer((Topic) from, s.name(), s.selector());
        } else {
            consumer = session.createConsumer(from, s.selector());
        }
    }

    MessageConsumer consumer() {
        return consumer;
    }

    /** Receives until it has count messages or the time is up. */
    synchronized List<Description> receive(int count, long waitMillis) throws JMSException {
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(waitMillis);
        List<Description> received = new ArrayList<>();
        while (received.size() < count) {
            Message message = consumer.receive(Math.max(1, TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime())));
            if (message == null) {
                break;
            }
            received.add(Description.of(message));
        }
        return received;
    }

    /** Consumes numbered messages until none comes for quietMillis. */
    List<Long> audit(long quietMillis) throws JMSException {
        List<Long> numbers = new ArrayList<>();
        int received = 0;
        for (Message message; (message = consumer.receive(quietMillis)) != null; ) {
            for (String number : text(message).strip().split("\\s+")) {
                numbers.add(Long.valueOf(number));
            }
            if (++received % (endpoint.client().equals("openmq") ? OPENMQ_RECEIVES : TRANSACTION_SIZE) == 0) {
                commit();
            }
        }
        commit();
        return numbers;
    }

    int count(String queue, String selector) throws JMSException {
        Enumeration<?> messages = session.createBrowser((Queue) destination(queue), selector).getEnumeration();
        int count = 0;
        for (; messages.hasMoreElements(); messages.nextElement()) {
            count++;
        }
        return count;
    }

    private static String text(Message message) throws JMSException {
        if (message instanceof BytesMessage m) {
            byte[] bytes = Description.bytesOf(m);
            return bytes == null ? "" : new String(bytes, StandardCharsets.UTF_8);
        }
        return ((TextMessage) message).getText();
    }

    private void commit() throws JMSException {
        if (session.getTransacted()) {
            session.commit();
        }
    }

    @Override
    public void close() throws Exception {
        try (connection) {
            // Closing the consumer first hands back what it prefetched without counting a delivery.
            if (consumer != null) {
                consumer.close();
            }
        } finally {
            if (factory instanceof AutoCloseable closeable) {
                closeable.close();
            }
        }
    }
}
