package benthosjms.javax.jms;

import benthosjms.Factory;
import benthosjms.Mistake;
import benthosjms.Reply;
import benthosjms.Request;
import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import javax.jms.TemporaryTopic;
import javax.jms.Topic;
import javax.naming.NamingException;

/** Turns the parent's names into destinations for one session, and back. */
final class Destinations {
    // These bits describe a name. An empty name is no destination.
    private static final int TOPIC = 1;
    private static final int TEMPORARY = 2;
    private static final int LOOKUP = 4;

    private static final int MAX_CACHED = 1000;

    private final Session session;
    private final Factory factory;
    private final Holdings holdings;
    /** This may be null. */
    private final String tempQueueClass;
    /** Some clients ask their broker about every name. */
    private final Map<String, Destination> cache = new HashMap<>();

    Destinations(Session session, Factory factory, Holdings holdings, String tempQueueClass) {
        this.tempQueueClass = tempQueueClass;
        this.session = session;
        this.factory = factory;
        this.holdings = holdings;
    }

    Destination read(Request request) throws JMSException, NamingException {
        return resolve(request.int8(), request.string());
    }

    /** A topic that was taken for a queue would get no durable subscription, and so lose messages. */
    Destination source(Request request) throws JMSException, NamingException {
        int bits = request.int8();
        Destination found = resolve(bits, request.string());
        if ((bits & LOOKUP) != 0 && isTopic(found) != ((bits & TOPIC) != 0)) {
            throw new Mistake(isTopic(found)
                ? "destination is a topic in JNDI: write topic://jndi:NAME"
                : "destination is a queue in JNDI: write jndi:NAME");
        }
        return found;
    }

    private Destination resolve(int bits, String name) throws JMSException, NamingException {
        if (name.isEmpty()) {
            return null;
        }
        String key = key(bits, name);
        Destination found = holdings.replyTo.getOrDefault(key, cache.get(key));
        if (found == null && (bits & TEMPORARY) != 0) {
            found = holdings.temporary.get(name);
            return found != null ? found : foreignTemporary(bits, name);
        }
        if (found == null) {
            if (cache.size() >= MAX_CACHED) {
                cache.clear();
            }
            found = (bits & LOOKUP) != 0 ? lookup(name) : create(bits, name);
            cache.put(key, found);
        }
        return found;
    }

    private static String key(int bits, String name) {
        return bits + name;
    }

    private Destination create(int bits, String name) throws JMSException {
        return (bits & TOPIC) != 0 ? session.createTopic(name) : session.createQueue(name);
    }

    /** JMS has no way to name another connection's temporary destination. Most clients take it as a lasting one. */
    private Destination foreignTemporary(int bits, String name) throws JMSException {
        if (tempQueueClass == null || (bits & TOPIC) != 0) {
            return create(bits, name);
        }
        try {
            Constructor<?> byName = Arrays.stream(Class.forName(tempQueueClass).getDeclaredConstructors())
                .filter(c -> c.getParameterCount() > 0 && c.getParameterTypes()[0] == String.class)
                .min(Comparator.comparing(Constructor::getParameterCount)).orElseThrow(NoSuchMethodException::new);
            byName.setAccessible(true);
            return (Destination) byName.newInstance(Arrays.copyOf(new Object[] {name}, byName.getParameterCount()));
        } catch (ReflectiveOperationException e) {
            throw new Mistake("this client cannot reach a temporary queue by its name: send the reply with transactions: join", e);
        }
    }

    private Destination lookup(String name) throws NamingException {
        Object found = factory.lookup(name, "the destination");
        if (!(found instanceof Destination)) {
            throw new Mistake("the destination is bound in JNDI to something other than a queue or a topic: check its name");
        }
        return (Destination) found;
    }

    /** Writes a destination, which may be null, and returns its key. */
    static String write(Destination destination, Reply reply) throws JMSException {
        boolean topic = isTopic(destination);
        boolean temporary = destination instanceof TemporaryQueue || destination instanceof TemporaryTopic;
        String name = topic ? ((Topic) destination).getTopicName() : destination instanceof Queue ? ((Queue) destination).getQueueName() : null;
        int bits = (topic ? TOPIC : 0) | (temporary ? TEMPORARY : 0);
        reply.int8(bits).string(name);
        return key(bits, name);
    }

    /** WebLogic and Oracle have one class for both kinds, with a method that tells them apart. */
    private static boolean isTopic(Destination destination) {
        if (!(destination instanceof Topic && destination instanceof Queue)) {
            return destination instanceof Topic;
        }
        try {
            return (Boolean) destination.getClass().getMethod("isTopic").invoke(destination);
        } catch (ReflectiveOperationException e) {
            return false;
        }
    }
}
