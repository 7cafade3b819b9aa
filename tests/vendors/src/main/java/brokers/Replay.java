package brokers;

import com.ibm.mq.jmqi.JmqiDefaultPropertyHandler;
import com.ibm.mq.jmqi.JmqiDefaultThreadPoolFactory;
import com.ibm.mq.jmqi.JmqiEnvironment;
import com.ibm.mq.jmqi.JmqiFactory;
import com.ibm.mq.jmqi.MQMD;
import com.ibm.mq.jmqi.system.JmqiComponent;
import com.ibm.mq.jmqi.system.JmqiComponentTls;
import com.ibm.mq.jmqi.system.JmqiSystemEnvironment;
import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.mq.jms.MQQueue;
import com.ibm.msg.client.jms.internal.JmsBytesMessageImpl;
import com.ibm.msg.client.wmq.common.WMQThreadLocalStorage;
import com.ibm.msg.client.wmq.common.internal.WMQConsumerOwner;
import com.ibm.msg.client.wmq.common.internal.WMQDestination;
import com.ibm.msg.client.wmq.common.internal.messages.WMQBytesMessage;
import com.ibm.msg.client.wmq.common.internal.messages.WMQMarshal;
import com.ibm.msg.client.wmq.common.internal.messages.WMQMessage;
import com.ibm.msg.client.wmq.common.internal.messages.WMQReceiveMarshal;
import com.ibm.msg.client.wmq.common.internal.messages.WMQSendMarshal;
import com.ibm.msg.client.wmq.common.internal.messages.WMQTextMessage;
import com.solacesystems.jms.message.SolBytesMessage;
import java.io.ByteArrayOutputStream;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.jms.Message;

/**
 * Has a client take back the properties that follow the vendor's name in the arguments, with no broker. For each message it
 * prints a line with what was received, and a line with what is received of its copy.
 */
public final class Replay {
    private static JmqiSystemEnvironment environment;
    private static WMQThreadLocalStorage storage;
    private static WMQDestination queue;

    public static void main(String[] args) throws Exception {
        List<String> kept = List.of(args).subList(1, args.length);
        if (args[0].equals("solace")) {
            solace(kept);
        } else {
            ibm(kept);
        }
        System.exit(0);
    }

    private static void solace(List<String> kept) throws Exception {
        Message copy = new SolBytesMessage();
        Map<String, Object> first = new TreeMap<>();
        Map<String, Object> again = new TreeMap<>();
        for (String name : kept) {
            first.put(name, name.contains("HTTP") || name.endsWith("Id") ? "text" : true);
            copy.setObjectProperty(name, first.get(name));
            again.put(name, copy.getObjectProperty(name));
        }
        System.out.println(first + "\n" + again);
    }

    /** The client's own code turns each descriptor and its data into a message, and the copy back into those. */
    private static void ibm(List<String> kept) throws Exception {
        prepareIbm();
        for (String format : List.of("MQSTR   ", "ORDER   ", "        ")) {
            for (int ccsid : new int[] {37, 500, 819, 1140, 1200, 1208}) {
                MQMD descriptor = environment.newMQMD();
                descriptor.setFormat(format);
                descriptor.setCodedCharSetId(ccsid);
                descriptor.setEncoding(785); // This is a mainframe's.
                descriptor.setMsgType(2); // This is a reply.
                descriptor.setFeedback(65536);
                descriptor.setReport(0x092000C3); // These are all the reports but those of arrival and delivery.
                WMQMessage first = receive(descriptor, new byte[] {0x4B, 0x61});

                WMQSendMarshal sending = WMQMarshal.newSendMarshal();
                sending.importProviderMessage(stub(WMQConsumerOwner.class), copy(first, kept), queue);
                MQMD sent = sending.exportMQMD();
                ByteArrayOutputStream data = new ByteArrayOutputStream();
                for (ByteBuffer buffer : sending.exportMessageBuffers()) {
                    data.write(buffer.array(), 0, buffer.limit());
                }
                System.out.println(describe(first) + "\n" + describe(receive(sent, data.toByteArray())));
            }
        }
    }

    private static WMQMessage copy(WMQMessage first, List<String> kept) throws Exception {
        WMQMessage copy;
        if (first instanceof WMQTextMessage text) {
            copy = new WMQTextMessage();
            ((WMQTextMessage) copy).setText(text.getText());
        } else {
            copy = new WMQBytesMessage();
            ((WMQBytesMessage) copy).setBytes(((WMQBytesMessage) first).getBytes());
        }
        // Only the layer above checks names and types.
        Message checked = new JmsBytesMessageImpl("com.ibm.msg.client.wmq", new SolBytesMessage());
        for (String name : kept) {
            if (first.propertyExists(name)) {
                checked.setObjectProperty(name, first.getObjectProperty(name));
                copy.setObjectProperty(name, checked.getObjectProperty(name));
            }
        }
        copy.setStringProperty("dead_letter_reason", "This is not in every character set: €");
        copy.setJMSDeliveryMode(2);
        copy.setJMSPriority(4);
        copy.setJMSExpiration(0);
        copy.setJMSTimestamp(1);
        copy.setJMSDestinationAsString("queue:///Q");
        return copy;
    }

    private static WMQMessage receive(MQMD descriptor, byte[] data) throws Exception {
        descriptor.setPersistence(1);
        descriptor.setPriority(4);
        descriptor.setPutDate("20260102");
        descriptor.setPutTime("10000000");
        WMQReceiveMarshal receiving = WMQMarshal.newReceiveMarshal();
        receiving.importMQMDMesageBuffer(stub(WMQConsumerOwner.class), queue, descriptor, ByteBuffer.wrap(data), 0, data.length, null);
        return receiving.exportProviderMessage(false);
    }

    private static String describe(WMQMessage message) throws Exception {
        Map<String, Object> properties = new TreeMap<>();
        for (Object name : Collections.list(message.getPropertyNames())) {
            if (name.toString().startsWith("JMS_")) {
                properties.put(name.toString(), message.getObjectProperty(name.toString()));
            }
        }
        return properties + " " + (message instanceof WMQTextMessage text ? text.getText() : HexFormat.of().formatHex(((WMQBytesMessage) message).getBytes()));
    }

    /** Makes what a session would lend to the code that marshals. */
    private static void prepareIbm() throws Exception {
        new MQConnectionFactory(); // This starts the client's services.
        environment = (JmqiSystemEnvironment) JmqiFactory.getInstance(new JmqiDefaultThreadPoolFactory(), new JmqiDefaultPropertyHandler());
        storage = (WMQThreadLocalStorage) environment.getComponentTls(environment.registerComponent(new JmqiComponent() {
            @Override public String getJmqiComponentName() { return "replay"; }
            @Override public JmqiComponentTls newTlsObject() { return new WMQThreadLocalStorage(); }
        }));
        environment.getJmqiTls(storage);
        environment.getComponentTls(0).allComponentsTls = storage.allComponentsTls;
        queue = new WMQDestination(1, "queue:///Q", new MQQueue("Q"));
    }

    private static <T> T stub(Class<T> type) {
        return type.cast(Proxy.newProxyInstance(Replay.class.getClassLoader(), new Class<?>[] {type}, (self, method, args) -> {
            Class<?> result = method.getReturnType();
            if (result == JmqiEnvironment.class) {
                return environment;
            } else if (result == WMQThreadLocalStorage.class) {
                return storage;
            } else if (result.isInterface()) {
                return stub(result);
            }
            return result == int.class ? (Object) 0 : result == boolean.class ? (Object) false : null;
        }));
    }
}
