package brokers;

import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.mq.jms.MQQueue;
import com.solacesystems.jms.SolConnectionFactory;
import com.solacesystems.jms.SolJmsUtility;
import java.nio.file.Path;
import java.util.Hashtable;
import javax.naming.Context;
import javax.naming.InitialContext;

/** Writes a .bindings file as the vendors' tools do. Its arguments are the directory, and the port that the factories dial. */
public final class Bindings {
    public static void main(String[] args) throws Exception {
        Hashtable<String, String> environment = new Hashtable<>();
        environment.put(Context.INITIAL_CONTEXT_FACTORY, "com.sun.jndi.fscontext.RefFSContextFactory");
        environment.put(Context.PROVIDER_URL, Path.of(args[0]).toUri().toString());
        Context context = new InitialContext(environment);

        MQConnectionFactory ibm = new MQConnectionFactory();
        ibm.setTransportType(1);
        ibm.setQueueManager("QM1");
        ibm.setChannel("FROM.BINDINGS");
        ibm.setHostName("127.0.0.1");
        ibm.setPort(Integer.parseInt(args[1]));
        context.rebind("ConnectionFactory", ibm);
        context.rebind("orders", new MQQueue("DEV.QUEUE.1"));

        SolConnectionFactory solace = SolJmsUtility.createConnectionFactory();
        solace.setHost("tcp://127.0.0.1:" + args[1]);
        solace.setVPN("from-bindings");
        solace.setDirectTransport(false);
        context.rebind("Solace", solace);
        System.exit(0);
    }
}
