package brokers;

import jakarta.jms.ConnectionFactory;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.net.URI;
import java.util.List;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQSession;
import org.apache.activemq.artemis.jms.client.ActiveMQJMSConnectionFactory;
import org.apache.qpid.jms.JmsConnectionFactory;

/** What the judge needs beyond the JMS API. A project with another client has its own version of this class. */
final class Vendor {
    static final boolean JMS_2 = true;

    static ConnectionFactory factory(Request.Endpoint endpoint) {
        String address = Options.HOST + ":" + endpoint.port();
        switch (endpoint.client()) {
            case "qpid":
                return new JmsConnectionFactory("amqp://" + address);
            case "core":
                return new ActiveMQJMSConnectionFactory("tcp://" + address + "?compressLargeMessage=" + endpoint.compresses());
            case "openwire":
                ActiveMQConnectionFactory openWire = new ActiveMQConnectionFactory("tcp://" + address);
                openWire.setUseCompression(endpoint.compresses());
                openWire.setTrustedPackages(List.of("java.lang", "java.util"));
                // Its advisory consumer would show in the broker's counters.
                openWire.setWatchTopicAdvisories(false);
                return openWire;
            default:
                throw new IllegalArgumentException("no client " + endpoint.client());
        }
    }

    static Message blob(Session session, String url) throws Exception {
        return ((ActiveMQSession) session).createBlobMessage(URI.create(url).toURL());
    }
}
