package brokers;

import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import javax.security.auth.Subject;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.security.CheckType;
import org.apache.activemq.artemis.core.security.Role;
import org.apache.activemq.artemis.core.server.ActiveMQServer;
import org.apache.activemq.artemis.core.server.Consumer;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.server.Queue;
import org.apache.activemq.artemis.core.server.impl.ActiveMQServerImpl;
import org.apache.activemq.artemis.core.server.impl.QueueManagerImpl;
import org.apache.activemq.artemis.core.settings.impl.AddressFullMessagePolicy;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;
import org.apache.activemq.artemis.spi.core.protocol.RemotingConnection;
import org.apache.activemq.artemis.spi.core.security.ActiveMQSecurityManager5;
import org.apache.activemq.artemis.spi.core.security.jaas.UserPrincipal;

/** ActiveMQ Artemis, set up as `artemis create` does, plus a few address prefixes for tests. It also compiles for 2.19. */
final class Artemis implements Admin.Broker {
    private static final String BUFFERS = "tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576";
    private static final String AMQP =
        ";amqpCredits=1000;amqpLowCredits=300;amqpMinLargeMessageSize=102400;amqpDuplicateDetection=true";

    private final ActiveMQServer server;

    Artemis(Options options) throws Exception {
        Configuration config = new ConfigurationImpl()
            .setName("artemis")
            .setJMXManagementEnabled(false)
            .setMaxDiskUsage(-1)
            .setJournalType(JournalType.NIO)
            .setJournalPoolFiles(10)
            // `artemis create` measures the disk for this. The default suits a spinning one.
            .setJournalBufferTimeout_NIO(100_000);
        config.setBrokerInstance(options.data().toFile());
        addAcceptors(config, options);
        addAddresses(config);
        ArtemisRelease.configure(config, options);

        server = new ActiveMQServerImpl(config, new Security(options));
        server.start();
        // Artemis only logs a failure to start or to bind.
        if (options.ha() == null && !(server.isActive() && listening(config))) {
            throw new IllegalStateException("Artemis did not start");
        }
    }

    private boolean listening(Configuration config) {
        return config.getAcceptorConfigurations().stream()
            .map(acceptor -> server.getRemotingService().getAcceptor(acceptor.getName()))
            .allMatch(acceptor -> acceptor != null && acceptor.isStarted());
    }

    private static void addAcceptors(Configuration config, Options options) throws Exception {
        if (ArtemisRelease.CORE_ONLY) {
            accept(config, options.port() + 2, "CORE");
            return;
        }
        accept(config, options.port(), "AMQP" + AMQP);
        accept(config, options.port() + 1, "STOMP");
        accept(config, options.port() + 2, "CORE,AMQP,STOMP" + AMQP);
        if (options.tls() == null) {
            return;
        }
        KeyStores stores = KeyStores.read(options.tls());
        String tls = ";sslEnabled=true;keyStoreType=PKCS12;keyStorePassword=" + KeyStores.PASSWORD
            + ";keyStorePath=" + KeyStores.save(stores.identity(), options.data().resolve("identity.p12"));
        String mutual = tls + ";needClientAuth=true;trustStoreType=PKCS12;trustStorePassword=" + KeyStores.PASSWORD
            + ";trustStorePath=" + KeyStores.save(stores.trust(), options.data().resolve("trust.p12"));
        accept(config, options.tlsPort(), "AMQP" + AMQP + tls);
        accept(config, options.tlsPort() + 1, "STOMP" + tls);
        accept(config, options.tlsPort() + 2, "AMQP" + AMQP + mutual + ";saslMechanisms=EXTERNAL,PLAIN");
        accept(config, options.tlsPort() + 3, "STOMP" + mutual);
        accept(config, options.tlsPort() + 4, "CORE;anycastPrefix=jms.queue.;multicastPrefix=jms.topic.");
        accept(config, options.tlsPort() + 5, "CORE" + tls);
        accept(config, options.tlsPort() + 6, "CORE" + mutual);
    }

    private static void accept(Configuration config, int port, String protocols) throws Exception {
        config.addAcceptorConfiguration("port-" + port,
            "tcp://" + Options.HOST + ":" + port + "?" + BUFFERS + ";protocols=" + protocols);
    }

    private static void addAddresses(Configuration config) {
        config.addQueueConfiguration(anycast("DLQ"));
        config.addQueueConfiguration(anycast("ExpiryQueue"));
        ArtemisRelease.set(config, "#", new AddressSettings()
            .setDeadLetterAddress(new SimpleString("DLQ"))
            .setExpiryAddress(new SimpleString("ExpiryQueue"))
            .setRedeliveryDelay(0)
            .setMaxDeliveryAttempts(10)
            .setAddressFullMessagePolicy(AddressFullMessagePolicy.PAGE)
            .setAutoCreateQueues(true).setAutoCreateAddresses(true)
            .setAutoDeleteQueues(false).setAutoDeleteAddresses(false));
        ArtemisRelease.set(config, "strict.#",
            new AddressSettings().setAutoCreateQueues(false).setAutoCreateAddresses(false));
        ArtemisRelease.set(config, "full-fail.#", capped(AddressFullMessagePolicy.FAIL));
        ArtemisRelease.set(config, "full-block.#", capped(AddressFullMessagePolicy.BLOCK));
        ArtemisRelease.set(config, "fleeting.#", new AddressSettings().setAutoDeleteQueues(true).setAutoDeleteAddresses(true));
        ArtemisRelease.set(config, "last-value.#", new AddressSettings().setDefaultLastValueQueue(true));
        ArtemisRelease.set(config, "three.#", new AddressSettings().setMaxDeliveryAttempts(3));
        ArtemisRelease.set(config, "expiring.#", new AddressSettings().setExpiryDelay(3_600_000L));
    }

    private static AddressSettings capped(AddressFullMessagePolicy policy) {
        return new AddressSettings().setMaxSizeBytes(100 << 10).setPageSizeBytes(10 << 10)
            .setAddressFullMessagePolicy(policy);
    }

    private static QueueConfiguration anycast(String name) {
        return new QueueConfiguration(name).setRoutingType(RoutingType.ANYCAST).setAutoCreateAddress(true);
    }

    @Override
    public Admin.Totals totals() {
        if (!server.isActive() || !listening(server.getConfiguration())) {
            return new Admin.Totals(false, 0, 0, 0);
        }
        return new Admin.Totals(true, server.getConnectionCount(), server.getSessions().size(),
            server.getTotalConsumerCount());
    }

    @Override
    public Admin.QueueStats queue(String name) {
        Queue queue = server.locateQueue(name);
        return queue == null ? Admin.QueueStats.missing(name) : stats(queue);
    }

    @Override
    public List<Admin.QueueStats> subscriptions(String topic) throws Exception {
        return server.getPostOffice().listQueuesForAddress(new SimpleString(topic)).stream()
            .filter(queue -> queue.getRoutingType() == RoutingType.MULTICAST)
            .map(Artemis::stats)
            .toList();
    }

    private static Admin.QueueStats stats(Queue queue) {
        return new Admin.QueueStats(queue.getName().toString(), true, queue.getRoutingType().name(), queue.isDurable(),
            queue.getMessageCount(), queue.getDeliveringCount(), queue.getConsumerCount(),
            queue.getMessagesAcknowledged());
    }

    @Override
    public void createQueue(String name) throws Exception {
        if (name.startsWith(ArtemisFaults.PREFIX)) {
            ArtemisFaults.install(server);
        }
        server.createQueue(anycast(name), true);
    }

    @Override
    public void deleteQueue(String name) throws Exception {
        if (name.startsWith("fleeting.")) {
            // The broker's own sweep does this, but only every 30 s.
            QueueManagerImpl.performAutoDeleteQueue(server, server.locateQueue(name));
            return;
        }
        server.destroyQueue(new SimpleString(name), null, false, true, true);
    }

    @Override
    public void closeConsumers(String queue) {
        new ArrayList<>(server.locateQueue(queue).getConsumers()).forEach(Consumer::disconnect);
    }

    @Override
    public void fill(String queue, boolean block) throws Exception {
        server.getAddressSettingsRepository().addMatch(queue,
            capped(block ? AddressFullMessagePolicy.BLOCK : AddressFullMessagePolicy.FAIL).setMaxSizeBytes(100).setPageSizeBytes(10));
        reweigh(queue);
    }

    @Override
    public void makeRoom(String queue) throws Exception {
        server.getAddressSettingsRepository().addMatch(queue, new AddressSettings().setMaxSizeBytes(Long.MAX_VALUE));
        reweigh(queue);
    }

    /** Artemis compares an address with its limit only when its size changes. */
    private void reweigh(String queue) throws Exception {
        var store = server.getPagingManager().getPageStore(new SimpleString(queue));
        store.addSize(1);
        store.addSize(-1);
    }

    @Override
    public void stop() throws Exception {
        server.stop();
    }

    /** Takes the place of the stock JAAS files, in which a password cannot hold every character. */
    private record Security(Options options) implements ActiveMQSecurityManager5 {
        @Override
        public Subject authenticate(String user, String password, RemotingConnection connection, String domain) {
            X509Certificate[] chain = ArtemisRelease.certificates(connection);
            if (chain != null && chain.length > 0) {
                return subject(chain[0].getSubjectX500Principal().getName());
            }
            return options.admits(user, password) ? subject(user == null ? "anonymous" : user) : null;
        }

        private static Subject subject(String name) {
            Subject subject = new Subject();
            subject.getPrincipals().add(new UserPrincipal(name));
            return subject;
        }

        @Override
        public boolean authorize(Subject subject, Set<Role> roles, CheckType check, String address) {
            boolean movesMessages = check == CheckType.SEND || check == CheckType.CONSUME || check == CheckType.BROWSE;
            // A broker with a login stands for one in production, where an application may not manage it.
            if (check == CheckType.MANAGE && options.user() != null) {
                return false;
            }
            return subject != null && !(movesMessages && Options.denied(address));
        }

        @Override
        public boolean validateUser(String user, String password) {
            return options.admits(user, password);
        }

        @Override
        public boolean validateUserAndRole(String user, String password, Set<Role> roles, CheckType check) {
            return options.admits(user, password);
        }
    }
}
