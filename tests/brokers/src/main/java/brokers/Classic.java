package brokers;

import java.security.Principal;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.activemq.broker.Broker;
import org.apache.activemq.broker.BrokerPlugin;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.Connection;
import org.apache.activemq.broker.ConnectionContext;
import org.apache.activemq.broker.ProducerBrokerExchange;
import org.apache.activemq.broker.SslContext;
import org.apache.activemq.broker.TransportConnector;
import org.apache.activemq.broker.region.Destination;
import org.apache.activemq.broker.region.DestinationStatistics;
import org.apache.activemq.broker.region.DurableTopicSubscription;
import org.apache.activemq.broker.region.RegionBroker;
import org.apache.activemq.broker.region.Subscription;
import org.apache.activemq.broker.region.TopicRegion;
import org.apache.activemq.broker.region.policy.ConstantPendingMessageLimitStrategy;
import org.apache.activemq.broker.region.policy.PolicyEntry;
import org.apache.activemq.broker.region.policy.PolicyMap;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.ConnectionInfo;
import org.apache.activemq.command.ConsumerControl;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.Message;
import org.apache.activemq.command.ProducerInfo;
import org.apache.activemq.command.RemoveInfo;
import org.apache.activemq.plugin.StatisticsBroker;
import org.apache.activemq.security.AbstractAuthenticationBroker;
import org.apache.activemq.security.SecurityContext;

/** ActiveMQ Classic, set up as its stock activemq.xml does, plus the scheduler and a set of tuned connectors. */
final class Classic implements Admin.Broker {
    private static final String CONNECTOR = "?maximumConnections=1000&transport.tcpNoDelay=true";
    private static final String STOCK_FRAMES = "&wireFormat.maxFrameSize=10485760";
    private static final String LARGE_FRAMES = "&wireFormat.maxFrameSize=209715200";

    private final BrokerService service = new BrokerService();
    private final RegionBroker regions;

    Classic(Options options) throws Exception {
        service.setBrokerName("classic");
        service.setDataDirectoryFile(options.data().toFile());
        service.setUseJmx(false);
        service.setUseShutdownHook(false);
        service.setSchedulerSupport(Boolean.parseBoolean(System.getProperty("classic.scheduler", "true")));
        service.setRollbackOnlyOnAsyncException(!Boolean.getBoolean("classic.commitsAroundRefusals"));
        service.setDestinationPolicy(stockPolicy());
        // A broker with a login stands for one in production, whose administrator has switched the statistics on.
        service.setPlugins(new BrokerPlugin[] {
            next -> options.user() == null ? next : new StatisticsBroker(next), next -> new Security(next, options)});
        service.getSystemUsage().getMemoryUsage().setPercentOfJvmHeap(70);
        // A limit of 0 is no limit.
        service.getSystemUsage().getStoreUsage().setLimit(0);
        service.getSystemUsage().getTempUsage().setLimit(0);
        service.getSystemUsage().getJobSchedulerUsage().setLimit(0);

        if (options.broker().equals("classic5")) {
            accept("tcp", options.port(), "&wireFormat.maxFrameSize=104857600");
        } else if (Boolean.getBoolean("classic.onlyOpenWire")) {
            accept("tcp", options.port() + 2, STOCK_FRAMES);
        } else {
            acceptEveryProtocol(options);
        }
        service.start();
        regions = (RegionBroker) service.getRegionBroker();
    }

    private void acceptEveryProtocol(Options options) throws Exception {
        accept("amqp", options.port(), STOCK_FRAMES);
        accept("stomp", options.port() + 1, STOCK_FRAMES);
        accept("tcp", options.port() + 2, STOCK_FRAMES);
        if (options.tls() == null) {
            // Without the jms transformer, OpenWire and STOMP clients get any AMQP message as raw bytes.
            accept("amqp", options.port() + 4, LARGE_FRAMES + "&transport.transformer=jms");
            accept("stomp", options.port() + 5, LARGE_FRAMES);
            accept("tcp", options.port() + 6, LARGE_FRAMES);
            // This one tells its clients of the brokers of its network, which is only itself.
            accept("tcp", options.port() + 7, STOCK_FRAMES).setUpdateClusterClients(true);
        } else {
            KeyStores stores = KeyStores.read(options.tls());
            service.setSslContext(new SslContext(stores.keyManagers(), stores.trustManagers(), null));
            accept("amqp+ssl", options.tlsPort(), STOCK_FRAMES);
            accept("stomp+ssl", options.tlsPort() + 1, STOCK_FRAMES);
            accept("amqp+ssl", options.tlsPort() + 2, STOCK_FRAMES + "&transport.needClientAuth=true");
            accept("stomp+ssl", options.tlsPort() + 3, STOCK_FRAMES + "&transport.needClientAuth=true");
            accept("ssl", options.tlsPort() + 5, STOCK_FRAMES);
            accept("ssl", options.tlsPort() + 6, STOCK_FRAMES + "&transport.needClientAuth=true");
        }
    }

    private TransportConnector accept(String scheme, int port, String extra) throws Exception {
        TransportConnector connector = service.addConnector(scheme + "://" + Options.HOST + ":" + port + CONNECTOR + extra);
        connector.setName("port-" + port);
        return connector;
    }

    private static PolicyMap stockPolicy() {
        ConstantPendingMessageLimitStrategy limit = new ConstantPendingMessageLimitStrategy();
        limit.setLimit(1000);
        PolicyEntry topics = new PolicyEntry();
        topics.setTopic(">");
        topics.setPendingMessageLimitStrategy(limit);
        // Any policy at all gives a queue the default maxBrowsePageSize.
        PolicyEntry queues = new PolicyEntry();
        queues.setQueue("policy.>");
        PolicyEntry narrow = new PolicyEntry();
        narrow.setQueue("browse-37.>");
        narrow.setMaxBrowsePageSize(37);
        // This takes the place of a consumer's prefetch only where that is the default of Java's client.
        PolicyEntry pulled = new PolicyEntry();
        pulled.setQueue("prefetch-0.>");
        pulled.setQueuePrefetch(0);
        PolicyMap policy = new PolicyMap();
        policy.setPolicyEntries(List.of(topics, queues, narrow, pulled));
        return policy;
    }

    @Override
    public Admin.Totals totals() throws Exception {
        long sessions = 0;
        long consumers = 0;
        var states = regions.getConnectionStates().values();
        for (var state : List.copyOf(states)) {
            for (var session : state.getSessionStates()) {
                // Each connection has a session -1 that no client opened. STOMP subscribes on it.
                sessions += session.getInfo().getSessionId().getValue() == -1 ? 0 : 1;
                consumers += session.getConsumerIds().size();
            }
        }
        return new Admin.Totals(true, regions.getClients().length, sessions, consumers);
    }

    /** BrokerService.getDestination would create what it does not find. */
    private Destination find(ActiveMQDestination name) {
        return regions.getDestinationMap(name).get(name);
    }

    @Override
    public Admin.QueueStats queue(String name) {
        Destination queue = find(new ActiveMQQueue(name));
        if (queue == null) {
            return Admin.QueueStats.missing(name);
        }
        DestinationStatistics stats = queue.getDestinationStatistics();
        return new Admin.QueueStats(name, true, "ANYCAST", true, stats.getMessages().getCount(),
            stats.getInflight().getCount(), stats.getConsumers().getCount(), stats.getDequeues().getCount());
    }

    @Override
    public List<Admin.QueueStats> subscriptions(String name) {
        ActiveMQTopic topic = new ActiveMQTopic(name);
        TopicRegion topics = (TopicRegion) regions.getTopicRegion();
        Set<Subscription> all = new HashSet<>();
        all.addAll(topics.getDurableSubscriptions().values());
        all.addAll(topics.getSubscriptions().values());

        List<Admin.QueueStats> found = new ArrayList<>();
        for (Subscription subscription : all) {
            if (topic.equals(subscription.getConsumerInfo().getDestination())) {
                found.add(stats(subscription));
            }
        }
        for (ActiveMQDestination queue : regions.getQueueRegion().getDestinationMap().keySet()) {
            String[] parts = queue.getPhysicalName().split("\\.", 3);
            if (parts.length == 3 && parts[0].equals("Consumer") && parts[2].equals(name)) {
                found.add(queue(queue.getPhysicalName()));
            }
        }
        return found;
    }

    private static Admin.QueueStats stats(Subscription subscription) {
        String name = subscription.getConsumerInfo().getConsumerId().toString();
        boolean active = true;
        if (subscription instanceof DurableTopicSubscription durable) {
            name = durable.getSubscriptionKey().getClientId() + "." + durable.getSubscriptionKey().getSubscriptionName();
            active = durable.isActive();
        }
        long delivering = subscription.getDispatchedQueueSize();
        return new Admin.QueueStats(name, true, "MULTICAST", subscription instanceof DurableTopicSubscription,
            subscription.getPendingQueueSize() + delivering, delivering, active ? 1 : 0,
            subscription.getDequeueCounter());
    }

    @Override
    public void createQueue(String name) throws Exception {
        service.getDestination(new ActiveMQQueue(name));
    }

    @Override
    public void deleteQueue(String name) throws Exception {
        // With a timeout of 0, a queue that has consumers is refused.
        service.getBroker().removeDestination(service.getAdminConnectionContext(), new ActiveMQQueue(name), 1);
    }

    /**
     * Does what the broker does to a slow consumer. STOMP has no way to tell the client of it. For a queue, or a
     * topic:// name, that has "unannounced." in it no client is told, as if the notice were still behind its deliveries.
     */
    @Override
    public void closeConsumers(String queue) {
        for (Subscription subscription : find(ActiveMQDestination.createDestination(queue, ActiveMQDestination.QUEUE_TYPE)).getConsumers()) {
            Connection connection = subscription.getContext().getConnection();
            ConsumerControl close = new ConsumerControl();
            close.setConsumerId(subscription.getConsumerInfo().getConsumerId());
            close.setClose(true);
            if (!queue.contains("unannounced.")) {
                connection.dispatchSync(close);
            }

            RemoveInfo remove = subscription.getConsumerInfo().createRemoveCommand();
            // The consumer may be gone by now. This way the complaint comes to us, not to the client.
            remove.setResponseRequired(true);
            connection.service(remove);
        }
    }

    /** Fills the store, and so every queue: a queue's own limit is on memory, which spills to the store. */
    @Override
    public void fill(String queue, boolean block) {
        service.getSystemUsage().setSendFailIfNoSpace(!block);
        service.getSystemUsage().getStoreUsage().setLimit(1);
    }

    @Override
    public void makeRoom(String queue) {
        service.getSystemUsage().getStoreUsage().setLimit(0);
        service.getSystemUsage().setSendFailIfNoSpace(false);
    }

    @Override
    public void stop() throws Exception {
        service.stop();
    }

    private static final class Security extends AbstractAuthenticationBroker {
        private final Options options;

        Security(Broker next, Options options) {
            super(next);
            this.options = options;
        }

        @Override
        public SecurityContext authenticate(String user, String password, X509Certificate[] chain) {
            boolean certified = chain != null && chain.length > 0;
            if (!certified && !options.admits(user, password)) {
                throw new SecurityException("User name [" + user + "] or password is invalid.");
            }
            return new SecurityContext(certified ? chain[0].getSubjectX500Principal().getName() : user) {
                @Override
                public Set<Principal> getPrincipals() {
                    return Set.of();
                }
            };
        }

        @Override
        public void addConnection(ConnectionContext context, ConnectionInfo info) throws Exception {
            X509Certificate[] chain = info.getTransportContext() instanceof X509Certificate[] peer ? peer : null;
            context.setSecurityContext(authenticate(info.getUserName(), info.getPassword(), chain));
            super.addConnection(context, info);
        }

        @Override
        public Subscription addConsumer(ConnectionContext context, ConsumerInfo info) throws Exception {
            authorize(context, "read from", info.getDestination());
            return super.addConsumer(context, info);
        }

        @Override
        public void addProducer(ConnectionContext context, ProducerInfo info) throws Exception {
            authorize(context, "write to", info.getDestination());
            super.addProducer(context, info);
        }

        @Override
        public void send(ProducerBrokerExchange exchange, Message message) throws Exception {
            authorize(exchange.getConnectionContext(), "write to", message.getDestination());
            super.send(exchange, message);
        }

        /**
         * The user "plain" has no rights on the scheduler's topic, as where an administrator has granted only queues.
         * A client whose id starts with "no-advisories." has none on the advisories of temporary queues.
         */
        private static void authorize(ConnectionContext context, String action, ActiveMQDestination destination) {
            String name = destination == null ? null : destination.getPhysicalName();
            boolean scheduler = "plain".equals(context.getUserName()) && "ActiveMQ.Scheduler.Management".equals(name);
            boolean advisories = String.valueOf(context.getClientId()).startsWith("no-advisories.")
                && "ActiveMQ.Advisory.TempQueue".equals(name) && action.equals("read from");
            if (Options.denied(name) || scheduler || advisories) {
                throw new SecurityException("User is not authorized to " + action + ": " + destination);
            }
        }
    }
}
