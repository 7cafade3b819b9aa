package benthosjms.javax.jms;

import benthosjms.Mistake;
import benthosjms.Reply;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.List;
import java.util.regex.Pattern;
import javax.jms.BytesMessage;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageEOFException;
import javax.jms.ObjectMessage;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;

/**
 * Writes received messages for the parent. It calls neither getObject nor toString on a message, since both may
 * deserialize what a stranger sent.
 */
final class Deliveries {
    /** What precedes the content of a text or bytes body. */
    private static final int FRAMING_BYTES = 6;

    private final Holdings holdings;
    private final long maxBytes;
    /** This matches the classes of messages that seem to have no body, but have one of the vendor's own kind. */
    private final Pattern otherBodies;
    private final boolean jms2;

    Deliveries(Holdings holdings, long maxBytes, String otherBodies, boolean jms2) {
        this.otherBodies = Pattern.compile(otherBodies);
        this.holdings = holdings;
        this.maxBytes = maxBytes;
        this.jms2 = jms2;
    }

    private interface Part {
        void write() throws JMSException;
    }

    /** Writes one frame, and returns its size. A message of which anything stays behind is kept. */
    int write(long tag, Message message, Reply reply) {
        int start = reply.begin(Reply.Kind.DELIVERY).position();
        Body body = bodyOf(message);
        reply.int64(tag).int8(body.ordinal());
        Exception inHeaders = attempt(reply, () -> headers(message, reply));
        Exception inProperties = attempt(reply, () -> properties(message, reply));
        byte[] object = body == Body.OBJECT ? Serialized.read(message, maxBytes) : null;
        Exception inBody = attempt(reply, () -> body(body, message, object, reply));
        reply.endFrame();

        // A Mistake is about what the parent can take. Any other failure is the client's, and would stop a copy too.
        if (inHeaders != null || inProperties != null || inBody != null && !(inBody instanceof Mistake)) {
            holdings.sealed.add(tag);
        }
        if (inHeaders != null || inProperties != null || inBody != null || body == Body.OBJECT && object == null) {
            holdings.kept.put(tag, message);
        }
        return reply.position() - start;
    }

    /** Writes true and a part of the message, or else false and the failure, which it returns. */
    private Exception attempt(Reply reply, Part part) {
        int before = reply.position();
        try {
            reply.flag(true);
            part.write();
            requireRoom(reply.position() - before - FRAMING_BYTES);
            return null;
        } catch (JMSException | RuntimeException e) {
            reply.rewind(before);
            reply.flag(false).failure(e);
            return e;
        }
    }

    private static Body bodyOf(Message message) {
        if (message instanceof TextMessage) {
            return Body.TEXT;
        } else if (message instanceof BytesMessage) {
            return Body.BYTES;
        } else if (message instanceof MapMessage) {
            return Body.MAP;
        } else if (message instanceof StreamMessage) {
            return Body.STREAM;
        }
        return message instanceof ObjectMessage ? Body.OBJECT : Body.NONE;
    }

    private void headers(Message message, Reply reply) throws JMSException {
        reply.string(message.getJMSMessageID()).value(correlationId(message)).value(message.getJMSType());
        Destinations.write(message.getJMSDestination(), reply);
        Destination replyTo = message.getJMSReplyTo();
        String key = Destinations.write(replyTo, reply);
        if (replyTo != null) {
            holdings.replyTo.put(key, replyTo);
        }
        reply.flag(message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT).int8(message.getJMSPriority()).flag(message.getJMSRedelivered());
        reply.int64(message.getJMSTimestamp()).int64(message.getJMSExpiration()).int64(jms2 ? message.getJMSDeliveryTime() : 0);
    }

    private static Object correlationId(Message message) throws JMSException {
        try {
            return message.getJMSCorrelationID();
        } catch (JMSException | RuntimeException notText) {
            return message.getJMSCorrelationIDAsBytes();
        }
    }

    private static void properties(Message message, Reply reply) throws JMSException {
        for (Enumeration<?> names = message.getPropertyNames(); names.hasMoreElements();) {
            String name = (String) names.nextElement();
            reply.value(name).value(message.getObjectProperty(name));
        }
        // Not every client lists these among the names.
        reply.end().value(message.getObjectProperty("JMSXDeliveryCount")).value(message.getObjectProperty("JMSXGroupID"));
    }

    private void body(Body body, Message message, byte[] object, Reply reply) throws JMSException {
        switch (body) {
            case TEXT:
                String text = ((TextMessage) message).getText();
                requireRoom(text == null ? 0 : text.length());
                reply.value(text);
                break;
            case BYTES:
                reply.value(bytes((BytesMessage) message));
                break;
            case OBJECT:
                requireRoom(object == null ? 0 : object.length);
                reply.value(object);
                break;
            case MAP:
                entries((MapMessage) message, reply);
                break;
            case STREAM:
                items((StreamMessage) message).forEach(reply::value);
                reply.end();
                break;
            default:
                String kind = message.getClass().getSimpleName();
                if (otherBodies.matcher(kind).matches()) {
                    throw new Mistake("JMS has no way to read the body of its class, " + kind);
                }
        }
    }

    private void requireRoom(long size) {
        if (size > maxBytes) {
            throw new Mistake("it has at least " + size + " bytes, more than max_message_bytes (" + maxBytes + ")");
        }
    }

    private byte[] bytes(BytesMessage message) throws JMSException {
        // Artemis fetches a large body at the first read, and drops it at the next receive. A body that is kept needs it too.
        message.readBytes(new byte[1]);
        message.reset();
        requireRoom(message.getBodyLength());
        byte[] bytes = new byte[(int) message.getBodyLength()];
        if (bytes.length > 0 && message.readBytes(bytes) != bytes.length) {
            throw new Mistake("its body is shorter than the client says");
        }
        return bytes;
    }

    private static void entries(MapMessage message, Reply reply) throws JMSException {
        for (Enumeration<?> names = message.getMapNames(); names.hasMoreElements();) {
            String name = (String) names.nextElement();
            reply.value(name).value(message.getObject(name));
        }
        reply.end();
    }

    /** Reads a stream from where it stands. */
    static List<Object> items(StreamMessage message) throws JMSException {
        List<Object> items = new ArrayList<>();
        try {
            while (true) {
                items.add(message.readObject());
            }
        } catch (MessageEOFException end) {
            return items;
        } catch (JMSException e) {
            // This is how OpenMQ ends a stream to which nothing was written.
            if (items.isEmpty() && e.getLinkedException() instanceof NullPointerException) {
                return items;
            }
            throw e;
        }
    }
}
