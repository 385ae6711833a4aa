# For each distribution: its files in /etc, and the grains os, os_family, osfullname, osrelease,
# oscodename and osfinger that Salt 3006 derives from them.
ubuntu:
  grains: Ubuntu|Debian|Ubuntu|22.04|jammy|Ubuntu-22.04
  os-release: |
    NAME="Ubuntu"
    VERSION_ID="22.04"
    VERSION="22.04.3 LTS (Jammy Jellyfish)"
    VERSION_CODENAME=jammy
    ID=ubuntu
    ID_LIKE=debian
  lsb-release: |
    DISTRIB_ID=Ubuntu
    DISTRIB_RELEASE=22.04
    DISTRIB_CODENAME=jammy
    DISTRIB_DESCRIPTION="Ubuntu 22.04.3 LTS"
debian-testing:
  grains: Debian|Debian|Debian GNU/Linux|None|trixie|
  os-release: |
    PRETTY_NAME="Debian GNU/Linux trixie/sid"
    NAME="Debian GNU/Linux"
    VERSION_CODENAME=trixie
    ID=debian
mint:
  grains: Mint|Debian|Linux Mint|21.2|victoria|Linux Mint-21
  os-release: |
    NAME="Linux Mint"
    VERSION="21.2 (Victoria)"
    ID=linuxmint
    ID_LIKE="ubuntu debian"
    VERSION_ID="21.2"
    VERSION_CODENAME=victoria
pop:
  grains: Pop|Debian|Pop!_OS|22.04|jammy|Pop!_OS-22.04
  os-release: |
    NAME="Pop!_OS"
    ID=pop
    ID_LIKE="ubuntu debian"
    VERSION_ID="22.04"
    VERSION_CODENAME=jammy
raspbian:
  grains: Raspbian|Debian|Raspbian GNU/Linux|11|bullseye|Raspbian-11
  os-release: |
    NAME="Raspbian GNU/Linux"
    VERSION_ID="11"
    VERSION="11 (bullseye)"
    VERSION_CODENAME=bullseye
    ID=raspbian
    ID_LIKE=debian
kali:
  grains: Kali|Debian|Kali GNU/Linux|2023.3|kali-rolling|Kali GNU/Linux-2023
  os-release: |
    PRETTY_NAME="Kali GNU/Linux Rolling"
    NAME="Kali GNU/Linux"
    VERSION_ID="2023.3"
    VERSION_CODENAME=kali-rolling
    ID=kali
    ID_LIKE=debian
devuan:
  grains: Devuan|Debian|Devuan GNU/Linux|5|daedalus|Devuan GNU/Linux-5
  os-release: |
    NAME="Devuan GNU/Linux"
    VERSION_ID="5"
    VERSION="5 (daedalus)"
    VERSION_CODENAME="daedalus"
    ID=devuan
    ID_LIKE=debian
rhel:
  grains: RedHat|RedHat|Red Hat Enterprise Linux|9.2|Plow|Red Hat Enterprise Linux-9
  os-release: |
    NAME="Red Hat Enterprise Linux"
    VERSION="9.2 (Plow)"
    ID="rhel"
    ID_LIKE="fedora"
    VERSION_ID="9.2"
    PRETTY_NAME="Red Hat Enterprise Linux 9.2 (Plow)"
rocky:
  grains: Rocky|RedHat|Rocky Linux|9.2|Blue Onyx|Rocky Linux-9
  os-release: |
    NAME="Rocky Linux"
    VERSION="9.2 (Blue Onyx)"
    ID="rocky"
    ID_LIKE="rhel centos fedora"
    VERSION_ID="9.2"
alma:
  grains: AlmaLinux|RedHat|AlmaLinux|8.8|Sapphire Caracal|AlmaLinux-8
  os-release: |
    NAME="AlmaLinux"
    VERSION="8.8 (Sapphire Caracal)"
    ID="almalinux"
    ID_LIKE="rhel centos fedora"
    VERSION_ID="8.8"
centos-7:
  grains: CentOS|RedHat|CentOS Linux|7.9.2009|CentOS Linux 7 (Core)|CentOS Linux-7
  os-release: |
    NAME="CentOS Linux"
    VERSION="7 (Core)"
    ID="centos"
    ID_LIKE="rhel fedora"
    VERSION_ID="7"
    PRETTY_NAME="CentOS Linux 7 (Core)"
  redhat-release: |
    CentOS Linux release 7.9.2009 (Core)
centos-stream:
  grains: CentOS Stream|RedHat|CentOS Stream|9|CentOS Stream 9|CentOS Stream-9
  os-release: |
    NAME="CentOS Stream"
    VERSION="9"
    ID="centos"
    ID_LIKE="rhel fedora"
    VERSION_ID="9"
    PRETTY_NAME="CentOS Stream 9"
fedora:
  grains: Fedora|RedHat|Fedora Linux|38||Fedora Linux-38
  os-release: |
    NAME="Fedora Linux"
    VERSION="38 (Server Edition)"
    ID=fedora
    VERSION_ID=38
    VERSION_CODENAME=""
    PRETTY_NAME="Fedora Linux 38 (Server Edition)"
oracle:
  grains: OEL|RedHat|Oracle Linux Server|8.8|Oracle Linux Server 8.8|Oracle Linux Server-8
  os-release: |
    NAME="Oracle Linux Server"
    VERSION="8.8"
    ID="ol"
    ID_LIKE="fedora"
    VERSION_ID="8.8"
    PRETTY_NAME="Oracle Linux Server 8.8"
amazon:
  grains: Amazon|RedHat|Amazon Linux|2023|Amazon Linux 2023|Amazon Linux-2023
  os-release: |
    NAME="Amazon Linux"
    VERSION="2023"
    ID="amzn"
    ID_LIKE="fedora"
    VERSION_ID="2023"
    PRETTY_NAME="Amazon Linux 2023"
photon:
  grains: VMware Photon OS|RedHat|VMware Photon OS|5.0|VMware Photon OS/Linux|VMware Photon OS-5
  os-release: |
    NAME="VMware Photon OS"
    VERSION="5.0"
    ID=photon
    VERSION_ID=5.0
    PRETTY_NAME="VMware Photon OS/Linux"
leap:
  grains: SUSE|Suse|Leap|15.5|openSUSE Leap 15.5|Leap-15
  os-release: |
    NAME="openSUSE Leap"
    VERSION="15.5"
    ID="opensuse-leap"
    ID_LIKE="suse opensuse"
    VERSION_ID="15.5"
    PRETTY_NAME="openSUSE Leap 15.5"
    CPE_NAME="cpe:/o:opensuse:leap:15.5"
tumbleweed:
  grains: SUSE|Suse|openSUSE Tumbleweed|20231001|openSUSE Tumbleweed|openSUSE Tumbleweed-20231001
  os-release: |
    NAME="openSUSE Tumbleweed"
    ID="opensuse-tumbleweed"
    ID_LIKE="opensuse suse"
    VERSION_ID="20231001"
    PRETTY_NAME="openSUSE Tumbleweed"
    CPE_NAME="cpe:2.3:o:opensuse:tumbleweed:20231001:*:*:*:*:*:*:*"
sles:
  grains: SUSE|Suse|SLES|15.5|SUSE Linux Enterprise Server 15 SP5|SLES-15
  os-release: |
    NAME="SLES"
    VERSION="15-SP5"
    VERSION_ID="15.5"
    PRETTY_NAME="SUSE Linux Enterprise Server 15 SP5"
    ID="sles"
    ID_LIKE="suse"
    CPE_NAME="cpe:/o:suse:sles:15:sp5"
alpine:
  grains: Alpine|Alpine|Alpine Linux|3.18.4|Alpine Linux v3.18|Alpine Linux-3
  os-release: |
    NAME="Alpine Linux"
    ID=alpine
    VERSION_ID=3.18.4
    PRETTY_NAME="Alpine Linux v3.18"
arch:
  grains: Arch|Arch|Arch Linux||Arch Linux|
  os-release: |
    NAME="Arch Linux"
    PRETTY_NAME="Arch Linux"
    ID=arch
    BUILD_ID=rolling
manjaro:
  grains: Manjaro|Arch|Manjaro Linux|23.0.2|Uranos|Manjaro Linux-23
  os-release: |
    NAME="Manjaro Linux"
    PRETTY_NAME="Manjaro Linux"
    ID=manjaro
    ID_LIKE=arch
  lsb-release: |
    DISTRIB_ID="ManjaroLinux"
    DISTRIB_RELEASE="23.0.2"
    DISTRIB_CODENAME="Uranos"
gentoo:
  grains: Gentoo|Gentoo|Gentoo|2.14|Gentoo Linux|Gentoo-2
  os-release: |
    NAME=Gentoo
    ID=gentoo
    PRETTY_NAME="Gentoo Linux"
    VERSION_ID="2.14"
# These are as in Salt 3008.
nixos:
  grains: NixOS|NixOS|NixOS|24.05|uakari|NixOS-24.05
  os-release: |
    NAME=NixOS
    ID=nixos
    VERSION_ID="24.05"
    VERSION_CODENAME=uakari
openeuler:
  grains: openEuler|RedHat|openEuler|24.03|openEuler 24.03 (LTS)|openEuler-24
  os-release: |
    NAME="openEuler"
    ID="openEuler"
    VERSION_ID="24.03"
    PRETTY_NAME="openEuler 24.03 (LTS)"
virtuozzo:
  grains: Virtuozzo|RedHat|Virtuozzo|7|Virtuozzo release 7.5.4|Virtuozzo-7
  os-release: |
    NAME="Virtuozzo"
    ID="virtuozzo"
    VERSION_ID="7"
    PRETTY_NAME="Virtuozzo release 7.5.4"
almalinux-kitten:
  grains: AlmaLinux Kitten|RedHat|AlmaLinux Kitten|10|Lion Cub|AlmaLinux Kitten-10
  os-release: |
    NAME="AlmaLinux Kitten"
    ID="almalinux"
    VERSION="10 (Lion Cub)"
    VERSION_ID="10"
manjaro-arm:
  grains: Manjaro ARM|Arch|Manjaro ARM||Manjaro ARM|
  os-release: |
    NAME="Manjaro ARM"
    ID="manjaro-arm"
    PRETTY_NAME="Manjaro ARM"
sl-micro:
  grains: SUSE|Suse|SL-Micro|6.2|SUSE Linux Micro 6.2|SL-Micro-6
  os-release: |
    NAME="SL-Micro"
    ID="sl-micro"
    VERSION_ID="6.2"
    PRETTY_NAME="SUSE Linux Micro 6.2"
    CPE_NAME="cpe:/o:suse:sl-micro:6.2"
