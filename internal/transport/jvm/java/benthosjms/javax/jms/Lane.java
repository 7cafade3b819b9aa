package benthosjms.javax.jms;

import benthosjms.Mistake;
import benthosjms.Reply;
import benthosjms.Request;
import javax.jms.Connection;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import javax.jms.TemporaryTopic;

/** One session, which only its own thread uses. */
final class Lane {
    private final Session session;
    /** This is null unless the lane has a connection to itself. */
    private final Connection own;
    private final Destinations destinations;
    private final Holdings holdings;
    private final boolean jms2;
    private final Outbox outbox;
    private final Witness witness;
    private Source source;

    Lane(Session session, Connection own, Destinations destinations, Holdings holdings, boolean jms2) {
        this.session = session;
        this.own = own;
        this.destinations = destinations;
        this.holdings = holdings;
        this.jms2 = jms2;
        outbox = new Outbox(session, destinations, holdings);
        witness = new Witness(session);
    }

    void serve(Request request, Reply reply) throws Exception {
        switch (request.op) {
            case BUILD:
                outbox.build(request, reply);
                return;
            case SEND:
                outbox.send(request.flag(), reply);
                return;
            case TEMPORARY:
                Destinations.write(temporary(request.flag()), reply.done());
                return;
            case LOOK_UP:
                Destinations.write(destinations.read(request), reply.done());
                return;
            case SUBSCRIBE:
                source = new Source(session, destinations.source(request), request, holdings, jms2);
                break;
            case DETACH:
                source.close();
                source = null;
                break;
            case UNSUBSCRIBE:
                session.unsubscribe(request.string());
                break;
            case PULL:
                source.pull(request, reply);
                break;
            case COMMIT:
                commit(request.int32());
                break;
            case ROLLBACK:
                session.rollback();
                break;
            case WITNESS:
                witness.ask();
                break;
            case PING:
                // No other call of JMS is known to make every client wait for its broker.
                session.createTemporaryQueue().delete();
                break;
            default:
                throw new Mistake("the helper has no request " + request.op);
        }
        reply.done();
    }

    private Destination temporary(boolean isTopic) throws JMSException {
        if (isTopic) {
            TemporaryTopic topic = session.createTemporaryTopic();
            holdings.temporary.put(topic.getTopicName(), topic);
            return topic;
        }
        TemporaryQueue queue = session.createTemporaryQueue();
        holdings.temporary.put(queue.getQueueName(), queue);
        return queue;
    }

    /** A commit settles all that was received, so the parent must know of exactly that many. */
    private void commit(int deliveries) throws JMSException {
        int held = source == null ? 0 : source.uncommitted();
        if (held != deliveries) {
            throw new Mistake("a commit names " + deliveries + " deliveries, but the session holds " + held);
        }
        session.commit();
        if (source != null) {
            source.committed();
        }
    }

    void close() throws JMSException {
        if (own != null) {
            own.close();
        } else {
            session.close();
        }
    }
}
