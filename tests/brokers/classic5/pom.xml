<?xml version="1.0" encoding="UTF-8"?>
<!-- ActiveMQ Classic 5.15 and its client, which has javax.jms 1.1 and runs on Java 8. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>benthos-jms</groupId>
  <artifactId>classic5</artifactId>
  <version>0</version>

  <dependencies>
    <!-- The judge is written for JMS 2.0, so this comes first. The code under test gets the client's own 1.1 jar. -->
    <dependency><groupId>javax.jms</groupId><artifactId>javax.jms-api</artifactId><version>2.0.1</version></dependency>
    <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-databind</artifactId><version>2.19.2</version></dependency>
    <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-broker</artifactId><version>5.15.16</version></dependency>
    <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-kahadb-store</artifactId><version>5.15.16</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
