package benthosjms.javax.jms;

import benthosjms.Client;
import benthosjms.Factory;
import benthosjms.Mistake;
import benthosjms.Reply;
import benthosjms.Request;
import benthosjms.Setters;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.ConnectionMetaData;
import javax.jms.JMSException;
import javax.jms.Session;

/**
 * One connection and its lanes.
 *
 * <p>This package is compiled against JMS 2.0. It runs on 1.1 too, where the parent asks for nothing that is newer, and on
 * jakarta.jms in a copy with that name in place of javax.jms.
 */
public final class JmsClient implements Client {
    private final Map<Integer, Lane> lanes = new ConcurrentHashMap<>();
    private final Holdings holdings = new Holdings();
    private Factory factory;
    private String username;
    private String password;
    private volatile Connection connection;
    private boolean jms2;

    /** Main makes the one instance. */
    public JmsClient() {}

    @Override
    public void connect(Factory from, Request request, Reply reply, Consumer<Throwable> lost) throws JMSException {
        factory = from;
        username = request.optional();
        password = request.string();
        String clientId = request.optional();
        connection = newConnection();
        if (clientId != null) {
            connection.setClientID(clientId);
        }
        connection.setExceptionListener(lost::accept);
        connection.start();

        ConnectionMetaData about = connection.getMetaData();
        jms2 = about.getJMSMajorVersion() >= 2
            && Arrays.stream(Session.class.getMethods()).anyMatch(m -> m.getName().equals("createSharedConsumer"));
        reply.done().string(about.getClass().getName()).string(about.getProviderVersion()).string(about.getJMSVersion()).flag(jms2);
    }

    private Connection newConnection() throws JMSException {
        ConnectionFactory connections = (ConnectionFactory) factory.instance;
        return username == null ? connections.createConnection() : connections.createConnection(username, password);
    }

    @Override
    public void serve(Request request, Reply reply) throws Exception {
        switch (request.op) {
            case OPEN:
                open(request);
                reply.done();
                break;
            case CLOSE:
                lanes.remove(request.lane).close();
                reply.done();
                break;
            default:
                lanes.get(request.lane).serve(request, reply);
        }
    }

    private void open(Request request) throws JMSException {
        boolean transacted = request.flag();
        Connection own = request.flag() ? newConnection() : null;
        Connection used = own == null ? connection : own;
        boolean opened = false;
        try {
            request.stringMap().forEach(new Setters(used)::set);
            Session session = used.createSession(transacted, transacted ? Session.SESSION_TRANSACTED : Session.AUTO_ACKNOWLEDGE);
            if (transacted && !session.getTransacted()) {
                throw new Mistake("the factory gives sessions with no transaction, as a container's does: use the vendor's plain ConnectionFactory");
            }
            Destinations destinations = new Destinations(session, factory, holdings, request.optional());
            lanes.put(request.lane, new Lane(session, own, destinations, holdings, jms2));
            opened = true;
        } finally {
            if (!opened && own != null) {
                own.close();
            }
        }
    }

    @Override
    public void close() throws JMSException {
        if (connection != null) {
            connection.close();
        }
        for (Lane lane : lanes.values()) {
            lane.close();
        }
    }
}
