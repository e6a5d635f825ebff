echo 95
