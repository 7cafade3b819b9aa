package brokers;

import javax.jms.ConnectionFactory;
import javax.jms.Message;
import javax.jms.Session;
import org.apache.activemq.artemis.jms.client.ActiveMQJMSConnectionFactory;

/** Gives the judge the Core client of Artemis 2.19. */
final class Vendor {
    static final boolean JMS_2 = true;

    static ConnectionFactory factory(Request.Endpoint endpoint) {
        return new ActiveMQJMSConnectionFactory(
            "tcp://" + Options.HOST + ":" + endpoint.port() + "?compressLargeMessage=" + endpoint.compresses());
    }

    static Message blob(Session session, String url) {
        throw new UnsupportedOperationException("only Classic has a BlobMessage");
    }
}
