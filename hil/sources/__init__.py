"""The sensors and motors that come with raydrive."""
