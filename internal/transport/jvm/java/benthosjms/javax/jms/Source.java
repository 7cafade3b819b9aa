package benthosjms.javax.jms;

import benthosjms.Reply;
import benthosjms.Request;
import java.util.Enumeration;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Queue;
import javax.jms.QueueBrowser;
import javax.jms.Session;
import javax.jms.Topic;

/** The one consumer or browser of a connection. It receives only while the parent is pulling. */
final class Source {
    private final Holdings holdings;
    private final Deliveries deliveries;
    // Either the first of these is null, or the other two are.
    private final MessageConsumer consumer;
    private final QueueBrowser browser;
    private final Enumeration<?> copies;
    /** This counts every message received, and so is the tag of the last. */
    private long received;
    private long committed;

    Source(Session session, Destination from, Request request, Holdings shared, boolean jms2) throws JMSException {
        String selector = request.optional();
        long maxBytes = request.int64();
        String otherBodies = request.string();
        boolean browse = request.flag();
        browser = browse ? session.createBrowser((Queue) from, selector) : null;
        copies = browse ? browser.getEnumeration() : null;
        consumer = browse ? null : subscribe(session, from, selector, request);
        // A browser never commits, so what it held would pile up.
        holdings = browse ? new Holdings() : shared;
        deliveries = new Deliveries(holdings, maxBytes, otherBodies, jms2);
    }

    private static MessageConsumer subscribe(Session session, Destination from, String selector, Request request) throws JMSException {
        String name = request.string();
        boolean durable = request.flag();
        boolean shared = request.flag();
        boolean noLocal = request.flag();
        if (shared) {
            return durable
                ? session.createSharedDurableConsumer((Topic) from, name, selector)
                : session.createSharedConsumer((Topic) from, name, selector);
        }
        return durable ? session.createDurableSubscriber((Topic) from, name, selector, noLocal) : session.createConsumer(from, selector, noLocal);
    }

    /** Writes deliveries until there are enough of them, or one has been waited for in vain. */
    void pull(Request request, Reply reply) throws JMSException {
        int messages = request.int32();
        long bytes = request.int64();
        int firstMillis = request.int32();
        int nextMillis = request.int32();
        for (int n = 0; n < messages && bytes > 0; n++) {
            Message message = next(n == 0 ? firstMillis : nextMillis);
            if (message == null) {
                break;
            }
            bytes -= deliveries.write(++received, message, reply);
        }
        if (browser != null) {
            holdings.release();
        }
    }

    private Message next(int millis) throws JMSException {
        if (browser != null) {
            return copies.hasMoreElements() ? (Message) copies.nextElement() : null;
        }
        return millis > 0 ? consumer.receive(millis) : consumer.receiveNoWait();
    }

    void close() throws JMSException {
        if (browser != null) {
            browser.close();
        } else {
            consumer.close();
        }
    }

    int uncommitted() {
        return (int) (received - committed);
    }

    void committed() {
        committed = received;
        holdings.release();
    }
}
