package benthosjms.javax.jms;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.jms.Destination;
import javax.jms.Message;

/** The vendor's objects that the parent can name but not describe. All lanes share them. */
final class Holdings {
    /** The uncommitted deliveries whose bodies stayed here, by tag. */
    final Map<Long, Message> kept = new ConcurrentHashMap<>();
    /** Those of them that can be sent on only just as they are, since what would be replaced or copied cannot be read. */
    final Set<Long> sealed = ConcurrentHashMap.newKeySet();
    /** Where uncommitted deliveries want their replies, by key. Such an object may say more than its name does. */
    final Map<String, Destination> replyTo = new ConcurrentHashMap<>();
    /** This connection's own temporary queues and topics, by name. */
    final Map<String, Destination> temporary = new ConcurrentHashMap<>();

    /** Lets go of what came with the deliveries, once they have been committed. */
    void release() {
        kept.clear();
        sealed.clear();
        replyTo.clear();
    }
}
