<?xml version="1.0" encoding="UTF-8"?>
<!-- Eclipse OpenMQ and its client. They come as one archive, which tests/brokers/java unpacks. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>benthos-jms</groupId>
  <artifactId>openmq</artifactId>
  <version>0</version>

  <dependencies>
    <dependency>
      <groupId>org.glassfish.mq</groupId><artifactId>mq-distribution</artifactId><version>6.5.0</version><type>zip</type>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-databind</artifactId><version>2.19.2</version></dependency>
    <!-- These two hold connection factories for the tests of JNDI: in a .bindings file, and in an LDAP server. -->
    <dependency><groupId>com.sun.messaging.mq</groupId><artifactId>fscontext</artifactId><version>4.6-b01</version></dependency>
    <dependency><groupId>com.unboundid</groupId><artifactId>unboundid-ldapsdk</artifactId><version>7.0.6</version></dependency>
  </dependencies>
</project>
