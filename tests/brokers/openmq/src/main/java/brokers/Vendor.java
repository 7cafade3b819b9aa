package brokers;

import com.sun.messaging.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;

/** Gives the judge OpenMQ's client. */
final class Vendor {
    static final boolean JMS_2 = true;

    static ConnectionFactory factory(Request.Endpoint endpoint) throws JMSException {
        ConnectionFactory factory = new ConnectionFactory();
        factory.setProperty("imqAddressList", "mqtcp://" + Options.HOST + ":" + endpoint.port() + "/jms");
        return factory;
    }

    static Message blob(Session session, String url) {
        throw new IllegalArgumentException("OpenMQ has no blob messages");
    }
}
