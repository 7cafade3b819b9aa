package brokers;

import java.net.URI;
import java.util.List;
import javax.jms.ConnectionFactory;
import javax.jms.Message;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQSession;

/** Gives the judge Classic 5's client. */
final class Vendor {
    static final boolean JMS_2 = false;

    static ConnectionFactory factory(Request.Endpoint endpoint) {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory("tcp://" + Options.HOST + ":" + endpoint.port());
        factory.setUseCompression(endpoint.compresses());
        factory.setTrustedPackages(List.of("java.lang", "java.util"));
        // Its advisory consumer would show in the broker's counters.
        factory.setWatchTopicAdvisories(false);
        return factory;
    }

    static Message blob(Session session, String url) throws Exception {
        return ((ActiveMQSession) session).createBlobMessage(URI.create(url).toURL());
    }
}
