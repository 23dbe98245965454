// Starts the report, once the scripts before this one have added their routes.

startSearch();
startRouter();
