package benthosjms.javax.jms;

import benthosjms.Mistake;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.zip.InflaterInputStream;
import javax.jms.Message;

/**
 * Reaches the serialized bytes of an ObjectMessage. JMS gives and takes only the object itself, which would have to be
 * deserialized, so each client that is known here has a way of its own.
 */
final class Serialized {
    private static final String ARTEMIS = "org.apache.activemq.artemis.jms.client.ActiveMQObjectMessage";
    private static final String CLASSIC = "org.apache.activemq.command.ActiveMQObjectMessage";
    private static final String OPENMQ = "com.sun.messaging.jmq.jmsclient.ObjectMessageImpl";
    private static final String QPID = "org.apache.qpid.jms.message.JmsObjectMessage";

    private static final byte[] NO_OBJECT = {};

    private Serialized() {}

    /**
     * Returns the bytes, which are empty if the message holds no object, or null if the client does not give them. It
     * inflates a compressed body only until that is longer than maxBytes.
     */
    static byte[] read(Message message, long maxBytes) {
        try {
            switch (message.getClass().getName()) {
                case ARTEMIS:
                case OPENMQ:
                    byte[] bytes = (byte[]) field(message).get(message);
                    return bytes == null ? NO_OBJECT : bytes;
                case CLASSIC:
                    return readClassic(message, maxBytes);
                case QPID:
                    return readQpid(call(message, "getFacade"));
                default:
                    return null;
            }
        } catch (ReflectiveOperationException | IOException | RuntimeException unlikeAnyKnownRelease) {
            return null;
        }
    }

    /** Puts the bytes into a new ObjectMessage, and returns that. */
    static Message write(Message message, byte[] bytes) {
        try {
            switch (message.getClass().getName()) {
                case ARTEMIS:
                case OPENMQ:
                    field(message).set(message, bytes);
                    return message;
                case CLASSIC:
                    call(message, "setContent", wrap(message, "org.apache.activemq.util.ByteSequence", bytes));
                    return message;
                case QPID:
                    Object facade = call(message, "getFacade");
                    if ((Boolean) call(facade, "isAmqpTypedEncoding")) {
                        throw unwritable(null);
                    }
                    Object binary = wrap(message, "org.apache.qpid.proton.amqp.Binary", bytes);
                    call(facade, "setBody", wrap(message, "org.apache.qpid.proton.amqp.messaging.Data", binary));
                    return message;
                default:
                    throw unwritable(null);
            }
        } catch (ReflectiveOperationException | IllegalArgumentException | SecurityException e) {
            throw unwritable(e);
        }
    }

    private static Mistake unwritable(Exception cause) {
        return new Mistake("this client can make an ObjectMessage only by deserializing the object, which is never done: "
            + "send it with an amqp:// URL, or set message_type to bytes", cause);
    }

    /** These two clients have no accessor, but hold the whole body in a field from its arrival until it is sent. */
    private static Field field(Message message) throws NoSuchFieldException {
        return opened(message.getClass().getDeclaredField(message.getClass().getName().equals(ARTEMIS) ? "data" : "messageBody"));
    }

    private static byte[] readClassic(Message message, long maxBytes) throws ReflectiveOperationException, IOException {
        Object content = call(message, "getContent");
        if (content == null) {
            return NO_OBJECT;
        }
        byte[] bytes = slice(call(content, "getData"), call(content, "getOffset"), call(content, "getLength"));
        if (!(Boolean) call(message, "isCompressed")) {
            return bytes;
        }
        ByteArrayOutputStream inflated = new ByteArrayOutputStream();
        try (InputStream in = new InflaterInputStream(new ByteArrayInputStream(bytes))) {
            byte[] chunk = new byte[8192];
            for (int n = in.read(chunk); n >= 0 && inflated.size() <= maxBytes; n = in.read(chunk)) {
                inflated.write(chunk, 0, n);
            }
        }
        return inflated.toByteArray();
    }

    /** An object that was sent as an AMQP value, such as a map, has no serialized form. The facade's body is the section as it came. */
    private static byte[] readQpid(Object facade) throws ReflectiveOperationException {
        if ((Boolean) call(facade, "isAmqpTypedEncoding")) {
            return null;
        }
        Object section = opened(facade.getClass().getSuperclass().getDeclaredField("body")).get(facade);
        Object binary = section == null ? null : call(section, "getValue");
        return binary == null ? NO_OBJECT : slice(call(binary, "getArray"), call(binary, "getArrayOffset"), call(binary, "getLength"));
    }

    private static byte[] slice(Object array, Object offset, Object length) {
        return Arrays.copyOfRange((byte[]) array, (Integer) offset, (Integer) offset + (Integer) length);
    }

    /** Makes an instance of one of the client's classes, by the constructor that takes just this value. */
    private static Object wrap(Message message, String className, Object value) throws ReflectiveOperationException {
        return Class.forName(className, true, message.getClass().getClassLoader()).getConstructor(value.getClass()).newInstance(value);
    }

    /** Calls a method that need not be public. */
    private static Object call(Object target, String name, Object... arguments) throws ReflectiveOperationException {
        for (Class<?> c = target.getClass(); c != null; c = c.getSuperclass()) {
            for (Method method : c.getDeclaredMethods()) {
                if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
                    return opened(method).invoke(target, arguments);
                }
            }
        }
        throw new NoSuchMethodException(name);
    }

    private static <T extends AccessibleObject> T opened(T member) {
        member.setAccessible(true);
        return member;
    }
}
