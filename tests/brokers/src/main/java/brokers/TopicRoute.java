package brokers;

import jakarta.jms.ConnectionFactory;
import org.apache.camel.Exchange;
import org.apache.camel.builder.Builder;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jms.JmsComponent;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.spring.spi.SpringTransactionPolicy;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.jms.connection.JmsTransactionManager;

/** Camel's routes from a topic of Kafka to a queue. They are at least once, since offsets are committed after the sends. */
final class TopicRoute {
    private TopicRoute() {}

    /** A single send waits for the broker. Batched sends share one JMS transaction for each poll of 500 records. */
    static AutoCloseable start(ConnectionFactory factory, String topic, String out, int consumers, String sends, String address)
        throws Exception {
        CachingConnectionFactory cached = new CachingConnectionFactory(factory);
        cached.setSessionCacheSize(consumers);
        JmsComponent jms = JmsComponent.jmsComponent(cached);
        jms.setDisableReplyTo(true);

        // The frequent heartbeats and short polls only have the group form and end sooner, while no clock runs.
        String from = "kafka:" + topic + "?brokers=" + address + "&groupId=" + topic + "&consumersCount=" + consumers
            + "&autoOffsetReset=earliest&isolationLevel=read_committed&breakOnFirstError=true&maxPollRecords=500"
            + "&heartbeatIntervalMs=500&pollTimeoutMs=20&additionalProperties.enable.metrics.push=false";
        String to = "jms:queue:" + out;

        DefaultCamelContext camel = new DefaultCamelContext();
        camel.setStreamCaching(false);
        camel.addComponent("jms", jms);
        RouteBuilder.addRoutes(camel, routes -> {
            if (sends.equals("single")) {
                routes.from(from).to(to);
                return;
            }
            // The short interval keeps a batch that is not full from being held back.
            routes.from(from + "&batching=true&batchingIntervalMs=20")
                .policy(new SpringTransactionPolicy(new JmsTransactionManager(cached)))
                .split(Builder.body()).stopOnException()
                .process(part -> part.getIn().setBody(part.getIn().getBody(Exchange.class).getIn().getBody()))
                .to(to);
        });
        camel.start();
        return () -> {
            camel.close();
            cached.destroy();
        };
    }
}
