package benthosjms.javax.jms;

import java.util.Enumeration;
import javax.jms.DeliveryMode;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.QueueBrowser;
import javax.jms.Session;
import javax.jms.TemporaryQueue;

/**
 * Shows that the connection at the broker is still the same one. It needs a session with no transaction.
 *
 * <p>A client that fails over may answer on a new connection without a word, although the broker has given the old one's
 * messages to others. So the first question leaves a message in a temporary queue, which lasts only as long as the connection
 * at the broker, and each later one looks for it.
 */
final class Witness {
    private final Session session;
    private boolean tried;
    /** This is null if the broker does not let us send to a temporary queue and browse it. A question is then only a round trip. */
    private TemporaryQueue kept;

    Witness(Session session) {
        this.session = session;
    }

    void ask() throws JMSException {
        if (kept != null) {
            if (first(kept) == null) {
                throw new JMSException("the client has connected again by itself, so the broker has taken back its messages");
            }
            return;
        }
        boolean untried = !tried;
        tried = true;
        TemporaryQueue queue = session.createTemporaryQueue();
        if (untried && leaveMessage(queue)) {
            kept = queue;
        } else {
            queue.delete();
        }
    }

    private boolean leaveMessage(TemporaryQueue queue) {
        try {
            MessageProducer producer = session.createProducer(queue);
            producer.send(session.createMessage(), DeliveryMode.PERSISTENT, Message.DEFAULT_PRIORITY, 0);
            producer.close();
            // A message that the broker would let expire is no witness.
            Message seen = first(queue);
            return seen != null && seen.getJMSExpiration() == 0;
        } catch (JMSException refused) {
            return false; // If the connection has failed, so will the deletion of the queue.
        }
    }

    private Message first(TemporaryQueue queue) throws JMSException {
        QueueBrowser browser = session.createBrowser(queue);
        try {
            Enumeration<?> messages = browser.getEnumeration();
            return messages.hasMoreElements() ? (Message) messages.nextElement() : null;
        } finally {
            browser.close();
        }
    }
}
