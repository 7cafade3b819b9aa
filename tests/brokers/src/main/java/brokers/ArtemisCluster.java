package brokers;

import java.util.List;
import org.apache.activemq.artemis.core.config.ClusterConnectionConfiguration;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.routing.ConnectionRouterConfiguration;
import org.apache.activemq.artemis.core.config.routing.NamedPropertyConfiguration;
import org.apache.activemq.artemis.core.config.routing.PoolConfiguration;

/** What makes Artemis name other addresses to its clients. Its connectors are static, so nothing is broadcast. */
final class ArtemisCluster {
    private static final int NATIVE = 2;
    private static final int ROUTER = 4;

    private ArtemisCluster() {}

    static void configure(Configuration config, Options options) throws Exception {
        config.setClusterUser("cluster").setClusterPassword("cluster"); // Artemis refuses its own defaults.
        config.addConnectorConfiguration("self", url(options.port() + NATIVE));
        config.addConnectorConfiguration("peer", url(options.peerPort() + NATIVE));
        // A primary learns of its backup, and so can announce it, only through a cluster connection.
        config.addClusterConfiguration(new ClusterConnectionConfiguration()
            .setName("cluster").setConnectorName("self").setStaticConnectors(List.of("peer")).setRetryInterval(100));

        PoolConfiguration pool = new PoolConfiguration().setStaticConnectors(List.of("self")).setCheckPeriod(200);
        config.addConnectionRouter(new ConnectionRouterConfiguration().setName("router").setPoolConfiguration(pool)
            .setPolicyConfiguration(new NamedPropertyConfiguration().setName("FIRST_ELEMENT")));
        config.addAcceptorConfiguration("router", url(options.port() + ROUTER) + "?protocols=AMQP,CORE;router=router");
    }

    private static String url(int port) {
        return "tcp://" + Options.HOST + ":" + port;
    }
}
