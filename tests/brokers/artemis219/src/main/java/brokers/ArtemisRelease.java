package brokers;

import java.security.cert.X509Certificate;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;
import org.apache.activemq.artemis.spi.core.protocol.RemotingConnection;

/** Sets up Artemis 2.19, which the tests run alone and without TLS. */
final class ArtemisRelease {
    static final boolean CORE_ONLY = true;

    private ArtemisRelease() {}

    static void configure(Configuration config, Options options) {
        if (options.ha() != null || options.tls() != null) {
            throw new IllegalArgumentException("Artemis 2.19 takes neither --ha nor --tls");
        }
        set(config, "paged.#", new AddressSettings().setMaxSizeBytes(20 << 10).setPageSizeBytes(10 << 10));
    }

    static void set(Configuration config, String match, AddressSettings settings) {
        config.addAddressesSetting(match, settings);
    }

    static X509Certificate[] certificates(RemotingConnection connection) {
        return null;
    }
}
