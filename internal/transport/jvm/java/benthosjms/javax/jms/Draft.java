package benthosjms.javax.jms;

import benthosjms.Mistake;
import benthosjms.Request;
import javax.jms.BytesMessage;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;
import javax.naming.NamingException;

/** A message of the parent's, built and ready to be sent. */
final class Draft {
    private static final Body[] BODIES = Body.values();

    private final Destination to;
    private final Destination replyTo;
    private final int deliveryMode;
    private final int priority;
    private final long expiration;
    private final long deliveryTime;
    private final Message message;
    /** Several drafts may share one kept message, so each writes its own properties again just before it is sent. */
    private Request again;
    /** Text or bytes go into the message only as it is sent. No client refuses them, and each holds them several times over. */
    private Request content;

    Draft(Request record, Session session, Destinations destinations, Holdings holdings) throws JMSException, NamingException {
        to = destinations.read(record);
        replyTo = destinations.read(record);
        deliveryMode = record.flag() ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT;
        priority = record.int8();
        expiration = record.int64();
        deliveryTime = record.int64();
        long tag = record.int64();
        if (tag == 0) {
            message = create(record, session);
            describe(record);
            return;
        }
        Message original = holdings.kept.get(tag);
        if (original == null) {
            throw new Mistake("the message whose body it was to have is no longer held");
        }
        if (holdings.sealed.contains(tag)) {
            message = original;
            return;
        }
        message = copyIfStreamed(original, session);
        again = record;
        describeAgain();
    }

    /** Classic lets no property be set on a received message of these two kinds. */
    private static Message copyIfStreamed(Message original, Session session) throws JMSException {
        if (original instanceof BytesMessage) {
            BytesMessage from = (BytesMessage) original;
            BytesMessage copy = session.createBytesMessage();
            byte[] chunk = new byte[8192];
            from.reset();
            long missing = from.getBodyLength();
            for (int n = from.readBytes(chunk); n > 0; n = from.readBytes(chunk)) {
                copy.writeBytes(chunk, 0, n);
                missing -= n;
            }
            if (missing > 0) {
                throw new Mistake("the client no longer has all of the body");
            }
            return copy;
        }
        if (original instanceof StreamMessage) {
            StreamMessage from = (StreamMessage) original;
            StreamMessage copy = session.createStreamMessage();
            from.reset();
            for (Object item : Deliveries.items(from)) {
                copy.writeObject(item);
            }
            return copy;
        }
        return original;
    }

    private Message create(Request record, Session session) throws JMSException {
        switch (BODIES[record.int8()]) {
            case TEXT:
                content = record.flag() ? record.record() : null;
                return session.createTextMessage();
            case BYTES:
                content = record.record();
                return session.createBytesMessage();
            case MAP:
                MapMessage map = session.createMapMessage();
                while (record.hasItem()) {
                    map.setObject((String) record.value(), record.value());
                }
                return map;
            case STREAM:
                StreamMessage stream = session.createStreamMessage();
                while (record.hasItem()) {
                    stream.writeObject(record.value());
                }
                return stream;
            case OBJECT:
                Message object = session.createObjectMessage();
                return record.flag() ? Serialized.write(object, record.bytes()) : object;
            default:
                return session.createMessage();
        }
    }

    private void describeAgain() throws JMSException {
        message.clearProperties();
        describe(again.copy());
    }

    /** Sets the headers that a sender may, and the properties. A new message is left without the headers that are unset. */
    private void describe(Request record) throws JMSException {
        boolean used = again != null;
        Object correlationId = record.value();
        if (correlationId instanceof byte[]) {
            message.setJMSCorrelationIDAsBytes((byte[]) correlationId);
        } else if (correlationId != null || used) {
            message.setJMSCorrelationID((String) correlationId);
        }
        String type = record.optional();
        if (type != null || used) {
            message.setJMSType(type);
        }
        if (replyTo != null || used) {
            message.setJMSReplyTo(replyTo);
        }
        while (record.hasItem()) {
            String name = (String) record.value();
            try {
                message.setObjectProperty(name, record.value());
            } catch (JMSException | RuntimeException e) {
                throw new Mistake("the client refuses the property " + name + ", so rename, convert or delete that metadata", e);
            }
        }
    }

    long delay() {
        return deliveryTime == 0 ? 0 : Math.max(0, deliveryTime - System.currentTimeMillis());
    }

    /** Returns the id that the provider has given the message. */
    String send(MessageProducer producer) throws JMSException {
        if (again != null) {
            describeAgain();
        } else if (content != null && message instanceof TextMessage) {
            ((TextMessage) message).setText(content.restAsString());
        } else if (content != null) {
            ((BytesMessage) message).writeBytes(content.rest());
        }
        // A message that has expired already gets the shortest life, since none at all means for ever.
        long timeToLive = expiration == 0 ? 0 : Math.max(1, expiration - System.currentTimeMillis());
        producer.send(to, message, deliveryMode, priority, timeToLive);
        return message.getJMSMessageID();
    }
}
