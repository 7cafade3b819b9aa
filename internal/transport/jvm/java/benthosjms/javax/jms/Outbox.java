package benthosjms.javax.jms;

import benthosjms.Reply;
import benthosjms.Request;
import java.util.ArrayList;
import java.util.List;
import javax.jms.JMSException;
import javax.jms.MessageProducer;
import javax.jms.Session;

/**
 * The sends of one session. All are built before any is sent, so that a message which the client finds invalid leaves the
 * transaction untouched.
 */
final class Outbox {
    private final Session session;
    private final Destinations destinations;
    private final Holdings holdings;
    /** This has null in the place of a message that could not be built. */
    private List<Draft> drafts = new ArrayList<>();
    /** One producer serves every destination, since Solace allows a transacted session no more. */
    private MessageProducer producer;
    private long producerDelay;

    Outbox(Session session, Destinations destinations, Holdings holdings) {
        this.session = session;
        this.destinations = destinations;
        this.holdings = holdings;
    }

    void build(Request request, Reply reply) {
        while (request.hasMore()) {
            Draft draft = null;
            try {
                draft = new Draft(request.record(), session, destinations, holdings);
            } catch (Exception e) {
                refuse(drafts.size(), e, reply);
            }
            drafts.add(draft);
        }
    }

    /**
     * Sends what was built, if that is wanted and all of it could be, and answers whether it tried. A transaction stops at
     * its first refusal. Outside one, the answer has the id of each message.
     */
    void send(boolean wanted, Reply reply) throws JMSException {
        List<Draft> built = drafts;
        drafts = new ArrayList<>();
        if (!wanted || built.contains(null)) {
            reply.done().flag(false);
            return;
        }
        boolean transacted = session.getTransacted();
        List<String> ids = new ArrayList<>();
        for (int i = 0; i < built.size(); i++) {
            try {
                ids.add(send(built.set(i, null)));
            } catch (JMSException | RuntimeException e) {
                refuse(i, e, reply);
                ids.add(null);
                if (transacted) {
                    break;
                }
            }
        }
        reply.done().flag(true);
        if (!transacted) {
            ids.forEach(reply::string);
        }
    }

    private String send(Draft draft) throws JMSException {
        if (producer == null) {
            producer = session.createProducer(null);
        }
        long delay = draft.delay();
        if (delay != producerDelay) {
            producer.setDeliveryDelay(delay);
            producerDelay = delay;
        }
        return draft.send(producer);
    }

    private static void refuse(int index, Exception cause, Reply reply) {
        reply.begin(Reply.Kind.REFUSAL).int32(index).failure(cause).endFrame();
    }
}
