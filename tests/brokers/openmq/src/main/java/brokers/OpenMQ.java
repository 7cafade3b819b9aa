package brokers;

import com.sun.messaging.jmq.jmsserver.Broker;
import com.sun.messaging.jmq.jmsserver.Globals;
import com.sun.messaging.jmq.jmsserver.core.Consumer;
import com.sun.messaging.jmq.jmsserver.core.Destination;
import com.sun.messaging.jmq.jmsserver.core.DestinationList;
import com.sun.messaging.jmq.jmsserver.core.Session;
import com.sun.messaging.jmq.jmsserver.core.Subscription;
import com.sun.messaging.jmq.util.DestLimitBehavior;
import com.sun.messaging.jmq.util.DestType;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** Eclipse OpenMQ as it ships, with its port mapper on the first port and its JMS service on the second. */
final class OpenMQ implements Admin.Broker {
    private static final int STOCK_CAPACITY = 100_000;

    OpenMQ(Options options) throws Exception {
        if (options.user() != null) {
            throw new IllegalArgumentException("OpenMQ has its stock login, guest with the password guest");
        }
        Path lib = Path.of(Broker.class.getProtectionDomain().getCodeSource().getLocation().toURI()).getParent();
        System.setProperty("imq.home", lib.getParent().toString());
        System.setProperty("imq.libhome", lib.toString());
        System.setProperty("imq.etchome", lib.resolveSibling("etc").toString());
        System.setProperty("imq.varhome", options.data().toString());
        Broker.main(new String[] {
            "-port", Integer.toString(options.port()),
            "-Dimq.hostname=" + Options.HOST,
            "-Dimq.service.activelist=jms",
            "-Dimq.jms.tcp.port=" + (options.port() + 1),
            "-Dimq.cluster.port=" + (options.port() + 2),
            "-Dimq.jmx.enabled=false",
        });
        if (!Broker.getBroker().startupComplete) {
            throw new IllegalStateException("OpenMQ did not start");
        }
    }

    private static Destination find(String name, boolean queue) throws Exception {
        return DestinationList.getLoadedDestination(null, name, queue)[0];
    }

    @Override
    public Admin.Totals totals() {
        return new Admin.Totals(true, Globals.getConnectionManager().size(),
            Long.parseLong(Session.getAllDebugState().get("allSessionCnt").toString()), Consumer.getNumConsumers());
    }

    @Override
    public Admin.QueueStats queue(String name) throws Exception {
        Destination queue = find(name, true);
        if (queue == null) {
            return Admin.QueueStats.missing(name);
        }
        // The size includes the sends of open transactions, which other brokers do not count.
        return new Admin.QueueStats(name, true, "ANYCAST", true, queue.size() - queue.txnSize(),
            queue.getUnackSize(), queue.getConsumerCount(), queue.getMetrics().getAckedMsgCnt());
    }

    @Override
    public List<Admin.QueueStats> subscriptions(String name) throws Exception {
        List<Admin.QueueStats> found = new ArrayList<>();
        Destination topic = find(name, false);
        if (topic == null) {
            return found;
        }
        for (Iterator<?> consumers = topic.getConsumers(); consumers.hasNext(); ) {
            Consumer consumer = (Consumer) consumers.next();
            Subscription named = consumer instanceof Subscription s ? s : null;
            boolean durable = named != null && named.isDurable();
            found.add(new Admin.QueueStats(durable ? named.getDurableName() : consumer.getConsumerUID().toString(),
                true, "MULTICAST", durable, consumer.numInProcessMsgs(), consumer.numPendingAcks(),
                named == null ? 1 : named.getActiveSubscriberCnt(), -1));
        }
        return found;
    }

    @Override
    public void createQueue(String name) throws Exception {
        DestinationList.getDestination(null, name, DestType.DEST_TYPE_QUEUE, true, true);
    }

    @Override
    public void deleteQueue(String name) throws Exception {
        DestinationList.removeDestination(null, name, true, "a test asked for it");
    }

    @Override
    public void closeConsumers(String queue) {
        throw new UnsupportedOperationException("OpenMQ cannot close a consumer by itself");
    }

    @Override
    public void fill(String name, boolean block) throws Exception {
        Destination queue = find(name, true);
        queue.setLimitBehavior(block ? DestLimitBehavior.FLOW_CONTROL : DestLimitBehavior.REJECT_NEWEST);
        queue.setCapacity(Math.max(1, queue.size()));
    }

    @Override
    public void makeRoom(String name) throws Exception {
        find(name, true).setCapacity(STOCK_CAPACITY);
    }

    @Override
    public void stop() {
        // OpenMQ has a shutdown hook of its own.
    }
}
