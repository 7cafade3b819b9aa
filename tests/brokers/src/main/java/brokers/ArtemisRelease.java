package brokers;

import java.security.cert.X509Certificate;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.ha.SharedStoreBackupPolicyConfiguration;
import org.apache.activemq.artemis.core.config.ha.SharedStorePrimaryPolicyConfiguration;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;
import org.apache.activemq.artemis.spi.core.protocol.RemotingConnection;
import org.apache.activemq.artemis.utils.CertificateUtil;

/** What only the current Artemis has. The project of an older one has its own version of this class. */
final class ArtemisRelease {
    static final boolean CORE_ONLY = false;

    private ArtemisRelease() {}

    static void configure(Configuration config, Options options) throws Exception {
        config.setMaxRedeliveryRecords(1);
        config.getAddressSettings().get("#").setMaxReadPageBytes(20 << 20);
        // A stock address pages once the broker has filled half of its heap. The limits on reading pages stay stock.
        set(config, "paged.#", new AddressSettings().setMaxSizeMessages(1));
        if (options.ha() != null) {
            // Whichever of the pair holds the store's lock is active, and the other stands by.
            config.setHAPolicyConfiguration(options.ha().equals("backup")
                ? new SharedStoreBackupPolicyConfiguration().setFailoverOnServerShutdown(true).setAllowFailBack(false)
                : new SharedStorePrimaryPolicyConfiguration().setFailoverOnServerShutdown(true).setWaitForActivation(false));
        }
        if (options.peerPort() != 0) {
            ArtemisCluster.configure(config, options);
        }
    }

    static void set(Configuration config, String match, AddressSettings settings) {
        config.addAddressSetting(match, settings);
    }

    static X509Certificate[] certificates(RemotingConnection connection) {
        return CertificateUtil.getCertsFromConnection(connection);
    }
}
