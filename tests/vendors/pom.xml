<?xml version="1.0" encoding="UTF-8"?>
<!-- IBM's and Solace's clients, which are under those vendors' own licences. Only `make test-vendors` fetches them. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>benthos-jms</groupId>
  <artifactId>vendors</artifactId>
  <version>0</version>

  <dependencies>
    <dependency><groupId>com.ibm.mq</groupId><artifactId>com.ibm.mq.allclient</artifactId><version>10.0.1.0</version></dependency>
    <dependency><groupId>com.solacesystems</groupId><artifactId>sol-jms</artifactId><version>10.25.2</version></dependency>
    <dependency><groupId>com.sun.messaging.mq</groupId><artifactId>fscontext</artifactId><version>4.6-b01</version></dependency>
  </dependencies>
</project>
