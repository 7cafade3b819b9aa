package brokers;

import com.sun.messaging.ConnectionFactory;
import com.sun.messaging.Queue;
import com.sun.messaging.Topic;
import com.unboundid.ldap.listener.InMemoryDirectoryServer;
import com.unboundid.ldap.listener.InMemoryDirectoryServerConfig;
import com.unboundid.ldap.listener.InMemoryListenerConfig;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Hashtable;
import javax.naming.Context;
import javax.naming.InitialContext;

/**
 * Binds OpenMQ's objects twice: in a .bindings file, and as cn=NAME in an LDAP server that it then keeps running.
 *
 * <pre>
 * Directory DIR LDAP_PORT BROKER_ADDRESS PREFIX
 * </pre>
 *
 * The names are "factory", the queues "in", "out" and "dead", and the topic "news". Each destination is really called PREFIX_NAME.
 */
public final class Directory {
    public static void main(String[] args) throws Exception {
        InMemoryDirectoryServerConfig config = new InMemoryDirectoryServerConfig("dc=jms");
        config.setSchema(null);
        config.addAdditionalBindCredentials("cn=app", "ldap-secret");
        config.setListenerConfigs(InMemoryListenerConfig.createLDAPConfig(
            "ldap", InetAddress.getByName(Options.HOST), Integer.parseInt(args[1]), null));
        InMemoryDirectoryServer ldap = new InMemoryDirectoryServer(config);
        ldap.add("dn: dc=jms", "objectClass: domain", "dc: jms");
        ldap.startListening();

        bind(open("com.sun.jndi.fscontext.RefFSContextFactory", Path.of(args[0]).toUri().toString()), "", args[2], args[3]);
        bind(open("com.sun.jndi.ldap.LdapCtxFactory", "ldap://" + Options.HOST + ":" + args[1] + "/dc=jms"), "cn=", args[2], args[3]);
        System.out.println("ready");
        Thread.currentThread().join();
    }

    private static Context open(String factory, String url) throws Exception {
        Hashtable<String, String> environment = new Hashtable<>();
        environment.put(Context.INITIAL_CONTEXT_FACTORY, factory);
        environment.put(Context.PROVIDER_URL, url);
        return new InitialContext(environment);
    }

    private static void bind(Context context, String attribute, String broker, String prefix) throws Exception {
        ConnectionFactory factory = new ConnectionFactory();
        factory.setProperty("imqAddressList", "mqtcp://" + broker + "/jms");
        context.rebind(attribute + "factory", factory);
        for (String name : new String[] {"in", "out", "dead"}) {
            context.rebind(attribute + name, new Queue(prefix + "_" + name));
        }
        context.rebind(attribute + "news", new Topic(prefix + "_news"));
    }
}
