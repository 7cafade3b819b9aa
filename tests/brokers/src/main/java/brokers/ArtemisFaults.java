package brokers;

import org.apache.activemq.artemis.api.core.ActiveMQException;
import org.apache.activemq.artemis.api.core.Interceptor;
import org.apache.activemq.artemis.api.core.Message;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.core.protocol.core.Packet;
import org.apache.activemq.artemis.core.protocol.core.impl.wireformat.SessionSendMessage;
import org.apache.activemq.artemis.core.server.ActiveMQServer;
import org.apache.activemq.artemis.core.server.RoutingContext;
import org.apache.activemq.artemis.core.server.ServerSession;
import org.apache.activemq.artemis.core.server.plugin.ActiveMQServerMessagePlugin;
import org.apache.activemq.artemis.core.transaction.Transaction;
import org.apache.activemq.artemis.spi.core.protocol.RemotingConnection;

/**
 * A plugin and an interceptor such as an operator may add, which act on a message by its property "fault".
 *
 * <p>With "veto" the plugin refuses the message, and with "intercept" the interceptor drops it. With "delete" its queue is
 * deleted just before it is routed. A broker stays stock until a queue whose name starts with PREFIX is created.
 */
final class ArtemisFaults implements ActiveMQServerMessagePlugin, Interceptor {
    static final String PREFIX = "faulty.";

    private static boolean installed;

    private final ActiveMQServer server;

    private ArtemisFaults(ActiveMQServer server) {
        this.server = server;
    }

    static synchronized void install(ActiveMQServer server) {
        if (!installed) {
            installed = true;
            ArtemisFaults faults = new ArtemisFaults(server);
            server.registerBrokerPlugin(faults);
            server.getRemotingService().addIncomingInterceptor(faults);
        }
    }

    private static boolean asks(Message message, String fault) {
        String address = message.getAddress();
        return address != null && address.startsWith(PREFIX) && fault.equals(message.getStringProperty("fault"));
    }

    @Override
    public void beforeSend(ServerSession session, Transaction tx, Message message, boolean direct, boolean noAutoCreate)
            throws ActiveMQException {
        veto(message);
        if (asks(message, "delete")) {
            try {
                server.destroyQueue(new SimpleString(message.getAddress()), null, false, true, false);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }
    }

    /** Artemis 2.19 does not call beforeSend for a large message. */
    @Override
    public void beforeMessageRoute(Message message, RoutingContext context, boolean direct, boolean rejectDuplicates)
            throws ActiveMQException {
        veto(message);
    }

    private static void veto(Message message) throws ActiveMQException {
        if (asks(message, "veto")) {
            throw new ActiveMQException("a plugin has vetoed the message");
        }
    }

    @Override
    public boolean intercept(Packet packet, RemotingConnection connection) {
        return !(packet instanceof SessionSendMessage send && asks(send.getMessage(), "intercept"));
    }
}
