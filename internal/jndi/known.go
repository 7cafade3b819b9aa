package jndi

import "strings"

// known holds the options that Java's clients take with no prefix such as jms. or transport., in lower case. A test
// compares it with the clients' jars.
var known = wordSet(
	// Artemis's connection factory and server locator.
	`ackbatchsize autogroup blockonacknowledge blockondurablesend blockonnondurablesend brokerurl cachedestinations
	cachelargemessagesclient callfailovertimeout calltimeout clientfailurecheckperiod clientid clusterconnection compressionlevel
	compresslargemessage confirmationwindowsize connectionloadbalancingpolicyclassname connectionttl consumermaxrate
	consumerwindowsize deserializationallowlist deserializationblacklist deserializationdenylist deserializationwhitelist
	dupsokbatchsize enable1xprefixes enablesharedclientid failoverattempts failoveroninitialconnection
	flowcontrolthreadpoolmaxsize groupid identity ignorejta incominginterceptorlist initialconnectattempts
	initialmessagepacketsize maxretryinterval minlargemessagesize nodeid onmessageclosetimeout outgoinginterceptorlist password
	passwordcodec preacknowledge producermaxrate producerwindowsize protocolmanagerfactorystr reconnectattempts retryinterval
	retryintervalmultiplier scheduledthreadpoolmaxsize threadpoolmaxsize transactionbatchsize type useglobalpools user
	usetopologyforloadbalancing`,
	// Artemis's connectors, and its acceptors, whose URLs get copied to clients.
	`activemqservername amqpcredits amqpduplicatedetection amqplowcredits amqpminlargemessagesize anycastprefix autostart backlog
	batchdelay connect-timeout-millis connectionsallowed connectionttlmax connectionttlmin crcoptions crlpath directdeliver
	disablestompserverheader enabledciphersuites enabledprotocols forcesslparameters handshake-timeout
	heartbeattoconnectionttlmodifier host httpclientidlescanperiod httpclientidletime httpenabled httprequiressessionid
	httpresponsetime httpserverscanperiod httpupgradeenabled httpupgradeendpoint keypassword keystorealias keystorepassword
	keystorepath keystoreprovider keystoretype localaddress localport multicastprefix needclientauth nioremotingthreads
	ocspresponderurl port protocol protocols proxyprotocolenabled quietperiod remotingthreads router scheme servletpath
	shutdowntimeout snihost socksenabled sockshost sockspassword socksport socksremotedns socksusername socksversion
	sslautoreload sslcontext sslenabled sslhandshaketimeout sslprovider stomp-enable-message-id stomp-min-large-message-size
	stompconsumercredits stompconsumerwindowsize stompenablemessageid stompmaxframepayloadlength stompminlargemessagesize
	supportadvisory suppressinternalmanagementobjects tcpnodelay tcpreceivebuffersize tcpsendbuffersize trustall
	trustmanagerfactoryplugin truststorepassword truststorepath truststoreprovider truststoretype usedefaultsslcontext useepoll
	useglobalworkerpool useinvm usekqueue usenio usenioglobalworkerpool useservlet verifyhost wantclientauth
	websocketcompressionsupported websocketencodertype websocketmaxframepayloadlength writebufferhighwatermark
	writebufferlowwatermark`,
	// Classic's transports.
	`backup backuppoolsize closeasync connectattempttimeout connectiontimeout diffserv dynamicmanagement ignoreallwireformatinfo
	ignoreremotewireformat initialdelaytime initialreconnectdelay iobuffersize jmxport keepalive keepaliveresponserequired
	logwritername maxcachesize maxreconnectattempts maxreconnectdelay minmumwireformatversion nestedextraqueryoptions
	prioritybackup priorityuris randomize readchecktime rebalanceupdateuris reconnectdelay reconnectdelayexponent
	reconnectsupported socketbuffersize solinger sotimeout sowritetimeout startlogging startupmaxreconnectattempts timeout trace
	trackmessages tracktransactionproducers typeofservice updateurissupported updateurisurl useexponentialbackoff
	useinactivitymonitor usekeepalive uselocalhost warnafterreconnectattempts writechecktime`,
)

func wordSet(lists ...string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(strings.Join(lists, " ")) {
		set[word] = true
	}
	return set
}
