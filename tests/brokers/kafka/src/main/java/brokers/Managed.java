package brokers;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Stands in for a managed cluster, which lets its users make only some settings. A topic named *serverless* may have even fewer. */
public final class Managed implements CreateTopicPolicy {
    private static final Set<String> FIXED = Set.of("min.cleanable.dirty.ratio", "unclean.leader.election.enable");

    @Override
    public void validate(RequestMetadata request) {
        if (request.topic().startsWith("__")) {
            return; // It is one of Kafka's own.
        }
        request.configs().forEach((name, value) -> {
            if (FIXED.contains(name)
                || name.equals("max.message.bytes") && Long.parseLong(value) > 8 << 20
                || name.equals("segment.ms") && Long.parseLong(value) < 4 * 3_600_000
                || name.equals("min.compaction.lag.ms") && request.topic().contains("serverless")) {
                throw new PolicyViolationException(name + " may not be " + value);
            }
        });
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}

    /** Kafka's own check of a token, and a demand for an extension that names the cluster. */
    public static final class Tokens extends OAuthBearerValidatorCallbackHandler {
        @Override
        public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
            super.handle(callbacks);
            for (Callback callback : callbacks) {
                if (callback instanceof OAuthBearerExtensionsValidatorCallback extensions
                    && !"lkc-1".equals(extensions.inputExtensions().map().get("logicalCluster"))) {
                    extensions.error("logicalCluster", "is not this cluster");
                }
            }
        }
    }
}
