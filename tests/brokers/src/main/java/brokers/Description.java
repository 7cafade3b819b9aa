package brokers;

import brokers.Values.Value;
import com.fasterxml.jackson.annotation.JsonInclude;
import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageEOFException;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TemporaryTopic;
import jakarta.jms.TextMessage;
import jakarta.jms.Topic;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Everything JMS shows of a message. It mirrors harness.Message, which documents the fields. */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
final class Description {
    public String body = "text";
    public String text = "";
    public boolean nullText;
    public byte[] bytes;
    public Map<String, Value> map = new LinkedHashMap<>();
    public List<Value> stream = new ArrayList<>();
    public Map<String, Value> properties = new LinkedHashMap<>();

    public String correlationId;
    public String replyTo;
    public String type;
    public Integer priority;
    public boolean nonPersistent;
    public long ttlNanos;
    public long delayNanos;
    public String groupId;
    public int groupSeq;

    public String messageId;
    public String destination;
    public long timestamp;
    public long expiration;
    public long deliveryTime;
    public boolean redelivered;
    public int deliveryCount;
    public Map<String, Value> providerProperties = new LinkedHashMap<>();
    public String bodyError;

    /** Makes the message. Its priority, delivery mode, time to live and delay are the producer's to set. */
    Message build(Client client) throws Exception {
        Message message = buildBody(client.session);
        for (var property : properties.entrySet()) {
            message.setObjectProperty(property.getKey(), Values.decode(property.getValue()));
        }
        if (correlationId != null) {
            message.setJMSCorrelationID(correlationId);
        }
        if (replyTo != null) {
            message.setJMSReplyTo(client.destination(replyTo));
        }
        if (type != null) {
            message.setJMSType(type);
        }
        if (groupId != null) {
            message.setStringProperty("JMSXGroupID", groupId);
        }
        if (groupSeq != 0) {
            message.setIntProperty("JMSXGroupSeq", groupSeq);
        }
        return message;
    }

    private Message buildBody(Session session) throws Exception {
        switch (body) {
            case "none":
                return session.createMessage();
            case "text":
                return session.createTextMessage(nullText ? null : text);
            case "bytes":
                BytesMessage bytesMessage = session.createBytesMessage();
                if (bytes != null) {
                    bytesMessage.writeBytes(bytes);
                }
                return bytesMessage;
            case "map":
                MapMessage mapMessage = session.createMapMessage();
                for (var entry : map.entrySet()) {
                    mapMessage.setObject(entry.getKey(), Values.decode(entry.getValue()));
                }
                return mapMessage;
            case "stream":
                StreamMessage streamMessage = session.createStreamMessage();
                for (Value value : stream) {
                    streamMessage.writeObject(Values.decode(value));
                }
                return streamMessage;
            case "object":
                return session.createObjectMessage(bytes == null ? text
                    : (Serializable) new ObjectInputStream(new ByteArrayInputStream(bytes)).readObject());
            case "blob":
                return Vendor.blob(session, text);
            default:
                throw new IllegalArgumentException("no body type " + body);
        }
    }

    static Description of(Message message) throws JMSException {
        Description d = new Description();
        try {
            d.readBody(message);
        } catch (JMSException | IOException | RuntimeException e) {
            d.bodyError = e.toString();
        }
        d.correlationId = message.getJMSCorrelationID();
        d.replyTo = name(message.getJMSReplyTo());
        d.type = message.getJMSType();
        d.priority = message.getJMSPriority();
        d.nonPersistent = message.getJMSDeliveryMode() == DeliveryMode.NON_PERSISTENT;
        d.messageId = message.getJMSMessageID();
        d.destination = name(message.getJMSDestination());
        d.timestamp = message.getJMSTimestamp();
        d.expiration = message.getJMSExpiration();
        d.deliveryTime = Vendor.JMS_2 ? message.getJMSDeliveryTime() : 0;
        d.redelivered = message.getJMSRedelivered();
        d.groupId = message.getStringProperty("JMSXGroupID");
        d.groupSeq = intProperty(message, "JMSXGroupSeq");
        d.deliveryCount = intProperty(message, "JMSXDeliveryCount");
        for (String name : names(message.getPropertyNames())) {
            boolean provider = name.matches("(?s)(JMSX|JMS_|_AMQ|__AMQ|__HDR_|NATIVE_MESSAGE_ID).*");
            (provider ? d.providerProperties : d.properties).put(name, Values.encode(message.getObjectProperty(name)));
        }
        return d;
    }

    private void readBody(Message message) throws JMSException, IOException {
        if (message instanceof TextMessage m) {
            text = m.getText();
            nullText = text == null;
        } else if (message instanceof BytesMessage m) {
            body = "bytes";
            bytes = bytesOf(m);
        } else if (message instanceof MapMessage m) {
            body = "map";
            for (String name : names(m.getMapNames())) {
                map.put(name, Values.encode(m.getObject(name)));
            }
        } else if (message instanceof StreamMessage m) {
            body = "stream";
            readStream(m);
        } else if (message instanceof ObjectMessage m) {
            body = "object";
            Serializable object = m.getObject();
            text = object instanceof String string ? string : "";
            bytes = serialize(object);
        } else {
            body = "none";
        }
    }

    static byte[] bytesOf(BytesMessage message) throws JMSException {
        if (Vendor.JMS_2) {
            return message.getBody(byte[].class);
        }
        byte[] bytes = new byte[(int) message.getBodyLength()];
        message.readBytes(bytes);
        return bytes;
    }

    private void readStream(StreamMessage message) throws JMSException {
        try {
            while (true) {
                stream.add(Values.encode(message.readObject()));
            }
        } catch (MessageEOFException end) {
            // JMS has no other way to find the end of a stream.
        }
    }

    private static byte[] serialize(Serializable object) throws IOException {
        ByteArrayOutputStream buffer = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(buffer)) {
            out.writeObject(object);
        }
        return buffer.toByteArray();
    }

    private static int intProperty(Message message, String name) throws JMSException {
        Object value = message.getObjectProperty(name);
        return value == null ? 0 : Integer.parseInt(value.toString());
    }

    private static List<String> names(Enumeration<?> names) {
        return Collections.list(names).stream().map(Object::toString).toList();
    }

    private static String name(Destination destination) throws JMSException {
        if (destination instanceof Queue queue) {
            return (queue instanceof TemporaryQueue ? "temp-queue://" : "queue://") + queue.getQueueName();
        }
        if (destination instanceof Topic topic) {
            return (topic instanceof TemporaryTopic ? "temp-topic://" : "topic://") + topic.getTopicName();
        }
        return destination == null ? null : destination.toString();
    }
}
