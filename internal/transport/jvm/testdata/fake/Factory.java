package fake;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.ConnectException;
import java.net.URL;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.InvalidDestinationException;
import javax.jms.JMSContext;
import javax.jms.JMSException;
import javax.jms.TextMessage;
import javax.jms.TransactionRolledBackException;

/** A client with no broker, for faults. It prints what it is asked to do, and has a message for every receive. */
public class Factory implements ConnectionFactory {
    private static final PrintStream STDOUT = new PrintStream(new FileOutputStream(FileDescriptor.out), true);
    private static final Map<String, Object> PROPERTIES = new LinkedHashMap<>();

    static {
        PROPERTIES.put("JMS_IBM_MQMD_MsgId", new byte[] {1, 2});
        PROPERTIES.put("JMS_IBM_MsgType", 8);
        PROPERTIES.put("JMSXDeliveryCount", 3);
    }

    /** These have the form METHOD:FAULT. */
    private String faults = "";
    private String text = "hello";
    private volatile boolean browsed;
    /** These are the properties of the last message that was made. */
    private final List<String> set = new CopyOnWriteArrayList<>();

    public void setFaults(String value) { faults = value; }
    public boolean isPreAcknowledge() { return faults.contains("preAck"); }
    public void setHalfAPair(boolean value) { text = "\ud83d"; }
    public void setPort(int value) { say("int", value == 1414); }
    public void setPort(String value) { say("String", value.equals("1414")); }
    public void setTimeout(long value) { say("long", value == 5); }
    public void setRetries(Integer value) { say("Integer", value == 3); }
    public void setSSL(Boolean value) { say("Boolean", value); }
    public void setTable(URL value) { say("URL", value.getProtocol().equals("file")); }
    public void setCipher(String value) throws JMSException { throw new JMSException("there is no cipher '" + value + "'"); }
    public void setIntProperty(String key, int value) { say("keyed int", value == 7); }
    public void setStringProperty(String key, String value) { say("keyed String", value.equals("7")); }
    public void setBooleanProperty(String key, boolean value) { say("keyed boolean", value); }

    private static void say(String type, boolean right) {
        STDOUT.println("set " + type + (right ? "" : " wrongly"));
    }

    @Override
    public Connection createConnection() throws JMSException {
        return createConnection(null, null);
    }

    @Override
    public Connection createConnection(String user, String password) throws JMSException {
        STDOUT.println("logging in with " + password + " and " + System.getProperty("store.password"));
        if (faults.contains("pid")) {
            STDOUT.println("process " + ManagementFactory.getRuntimeMXBean().getName());
        }
        if (faults.contains("connect:refuse")) {
            JMSException outer = new JMSException("cannot connect as " + password, "WMQ0018");
            outer.setLinkedException(new Exception("reason 2538\n\tand a second line", new ConnectException("Connection refused")));
            throw outer;
        }
        if (faults.contains("connect:bindings")) {
            throw new UnsatisfiedLinkError("no mqjbnd in java.library.path");
        }
        return stub(Connection.class);
    }

    private <T> T stub(Class<T> type) {
        return type.cast(Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {type}, (self, method, args) -> answer(method, args)));
    }

    private Object answer(Method method, Object[] args) throws Exception {
        String name = method.getName();
        if (faults.contains(name + ":hang")) {
            STDOUT.println("hanging");
            Thread.sleep(Long.MAX_VALUE);
        } else if (faults.contains(name + ":fail")) {
            throw new JMSException("failed");
        } else if (faults.contains(name + ":rollback")) {
            throw new TransactionRolledBackException("undone");
        }
        switch (name) {
            case "createQueue":
                STDOUT.println("queue " + args[0]);
                break;
            case "receive":
                STDOUT.print("\0\0\0\2\0\0 is noise\n");
                System.gc();
                return stub(TextMessage.class);
            case "createBrowser":
                if (faults.contains("browsed:gone") && browsed) {
                    throw new InvalidDestinationException("no such queue");
                }
                browsed = true;
                break;
            case "getEnumeration": return Collections.enumeration(Collections.singleton(stub(TextMessage.class)));
            case "setObjectProperty":
                if (faults.contains("refuse:" + args[0])) {
                    throw new JMSException("reserved");
                }
                set.add(args[0] + "=" + args[1]);
                break;
            case "createMessage":
            case "createTextMessage":
                set.clear();
                break;
            case "send":
                STDOUT.println("sending " + set);
                break;
            case "getText": return text;
            case "getTransacted": return !faults.contains("container");
            case "getPropertyNames": return Collections.enumeration(PROPERTIES.keySet());
            case "getObjectProperty": return PROPERTIES.get(args[0]);
            default: break;
        }
        Class<?> result = method.getReturnType();
        if (result.isInterface()) {
            return stub(result);
        }
        return result == int.class ? (Object) 2 : result == long.class ? (Object) 0L : result == boolean.class ? (Object) false : null;
    }

    @Override public JMSContext createContext() { return null; }
    @Override public JMSContext createContext(int mode) { return null; }
    @Override public JMSContext createContext(String user, String password) { return null; }
    @Override public JMSContext createContext(String user, String password, int mode) { return null; }
}
